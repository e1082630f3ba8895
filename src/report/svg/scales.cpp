#include "report/svg/scales.h"

#include <algorithm>
#include <cmath>

namespace flopcast::report {
namespace {

constexpr std::size_t kMostTicks = 7;

}  // namespace

LogScale::LogScale(const std::vector<double>& values) {
  // Any span of a factor of two and a half holds two ticks.
  constexpr double kLeastSpan = 0.4;
  const auto [least, most] = std::ranges::minmax(values);
  const double span = std::log10(most) - std::log10(least);
  const double margin = std::max(0.09 * span, (kLeastSpan - span) / 2);
  least_ = std::log10(least) - margin;
  most_ = std::log10(most) + margin;
}

double LogScale::at(double value) const { return (std::log10(value) - least_) / (most_ - least_); }

std::vector<double> LogScale::ticks() const {
  const auto ticks_of = [&](const std::vector<double>& multiples, int decades) {
    std::vector<double> ticks;
    for (auto power = static_cast<int>(std::floor(least_)); power <= most_; power += decades) {
      for (const double multiple : multiples) {
        const double tick = multiple * std::pow(10.0, power);
        if (at(tick) >= 0 && at(tick) <= 1) ticks.push_back(tick);
      }
    }
    return ticks;
  };
  for (const std::vector<double>& multiples :
       {std::vector<double>{1, 1.5, 2, 3, 4, 5, 6, 8}, {1, 1.5, 2, 3, 5, 7}, {1, 2, 5}, {1, 3}}) {
    if (auto ticks = ticks_of(multiples, 1); ticks.size() <= kMostTicks) return ticks;
  }
  return ticks_of({1}, static_cast<int>(std::ceil((most_ - least_) / kMostTicks)));
}

std::vector<double> linear_ticks(double most) {
  const double least_step = most / (kMostTicks - 0.5);
  const double decade = std::pow(10.0, std::floor(std::log10(least_step)));
  double step = 10 * decade;
  for (const double multiple : {5, 2, 1}) {
    if (multiple * decade >= least_step) step = multiple * decade;
  }
  std::vector<double> ticks{0};
  while (step > 0 && ticks.size() * step <= most) ticks.push_back(ticks.size() * step);
  return ticks;
}

}  // namespace flopcast::report
