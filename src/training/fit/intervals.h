// How sure a prediction is, from the errors on sources that a fit had not seen.
#pragma once

#include <vector>

#include "training/fit/evidence.h"

namespace flopcast {

/// Of fitting, for a layout that is called safe.
inline constexpr double kSafeProbability = 0.95;

/// What widens the 90% interval of a step time. Four are shares of the step, and the rest 0 or 1.
enum class Doubt {
  always,
  attention,
  pointwise,
  host,
  communication,
  experts,
  fine_tuning,
  not_measured,
  extrapolated
};
constexpr auto names(Doubt) {
  return spelt("always", "attention", "pointwise", "host", "communication", "experts",
               "fine_tuning", "not_measured", "extrapolated");
}
using Doubts = PerName<Doubt, double>;

Doubts doubts_of(const Job& job, const Layout& layout, const Estimate& estimate,
                 const Evidence& evidence);

struct Intervals {
  Doubts widths;      ///< What each doubt adds to the half-width, in logarithms.
  double memory = 0;  ///< The scale of the logistic law that the errors of memory follow.

  /// The bounds of the real step time, as multiples of the predicted one.
  Range around(const Doubts& doubts, const Calibrated& own = {}) const;
};

struct Miss {
  Doubts doubts;
  double ratio = 1;  ///< Measured over predicted.
  double weight = 1;
};

Intervals fit_intervals(const std::vector<Miss>& of_time, std::vector<Miss> of_memory);

/// Those in data/fitted/intervals.yaml.
const Intervals& shipped_intervals();
Value to_value(const Intervals& intervals);

/// By the shipped intervals and runs.
Range interval_of(const Job& job, const Layout& layout, const Estimate& estimate,
                  const Evidence& evidence);
double fit_probability(const Job& job, const Estimate& estimate);

/// Whether it fits with a probability of 95%.
bool fits_safely(const Job& job, const Estimate& estimate);

}  // namespace flopcast
