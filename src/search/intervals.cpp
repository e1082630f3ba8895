#include "search/intervals.h"

#include <algorithm>
#include <cmath>

#include "io/yaml.h"

namespace flopcast {
namespace {

constexpr double kConfidence = 0.9;

}  // namespace

Regime regime_of(const Job& job, const Estimate& estimate) {
  if (job.model.experts > 0) return Regime::experts;
  Seconds waiting;
  for (const TimePart part :
       {TimePart::tensor_parallel, TimePart::context_parallel, TimePart::pipeline_transfer,
        TimePart::data_parallel, TimePart::host}) {
    waiting += estimate.time[part];
  }
  return waiting / estimate.step > 0.2 ? Regime::overhead : Regime::compute;
}

// Symmetric in ratio: a few sources cannot tell which way the next one will err.
Intervals fit_intervals(const std::vector<Miss>& misses) {
  const auto size = [](const Miss& miss) { return std::max(miss.ratio, 1 / miss.ratio); };
  std::vector<Miss> sorted = misses;
  std::ranges::sort(sorted, {}, size);
  PerName<Regime, double> total;
  for (const Miss& miss : sorted) total[miss.regime] += miss.weight;
  PerName<Regime, double> held;
  Intervals intervals;
  for (const Miss& miss : sorted) {
    if (held[miss.regime] >= kConfidence * total[miss.regime]) continue;
    held[miss.regime] += miss.weight;
    intervals[miss.regime] = {1 / size(miss), size(miss)};
  }
  return intervals;
}

const Intervals& shipped_intervals() {
  static const Intervals shipped = [] {
    const Fields file(embedded_yaml("fitted/intervals.yaml"), "intervals.yaml");
    Intervals intervals;
    for (std::size_t i = 0; i < intervals.values.size(); ++i) {
      const Fields bounds = file.child(names(Regime{})[i]);
      intervals.values[i] = {bounds.number("low", {0, 1}), bounds.number("high", {1, 100})};
    }
    return intervals;
  }();
  return shipped;
}

Value to_value(const Intervals& intervals) {
  Value file;
  for (std::size_t i = 0; i < intervals.values.size(); ++i) {
    const Range bounds = intervals.values[i];
    file.set(names(Regime{})[i], Value::Map{{"low", rounded_constant(bounds.least)},
                                            {"high", rounded_constant(bounds.most)}});
  }
  return file;
}

}  // namespace flopcast
