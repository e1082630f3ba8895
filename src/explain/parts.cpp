#include "explain/parts.h"

#include <algorithm>

namespace flopcast::explain {

Seconds rest_of(Seconds whole, const TimedParts& parts) {
  for (const auto& [part, time] : parts) {
    if (!is_among(part, Part::rest, Part::rank_spread)) whole = whole - time;
  }
  return std::max(whole, Seconds());
}

TimedParts beside(const Measurement& measured, const Prediction& predicted) {
  TimedParts parts = measured.parts;
  for (auto& [part, time] : parts) time = predicted.parts[part];
  if (parts.contains(Part::rest)) parts[Part::rest] = rest_of(predicted.whole, parts);
  return parts;
}

}  // namespace flopcast::explain
