// Fits positive constants, within bounds and under a prior, to relative errors.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "core/fit/folds.h"
#include "core/hardware/tuning.h"

namespace flopcast {

struct FitOptions {
  /// Errors beyond this count in proportion, not squared, so that a few odd rows cannot steer.
  double typical_error = 0.02;
  /// The prior's deviation, as a share of the bounds' width in logarithms.
  double prior_width = 0.3;
  /// Also start from far away, where the rows are too few to lead there.
  bool leaps = false;
  /// It stops after a step that gains less than this share of the loss.
  double least_gain = 1e-4;
};

using Residuals = std::function<void(std::span<const double> values, std::span<double> out)>;

/// Levenberg-Marquardt in the logarithms of the values, from the prior. There is one residual for
/// each weight.
std::vector<double> minimise(const std::vector<double>& prior, const std::vector<Range>& bounds,
                             const std::vector<double>& weights, const Residuals& residuals,
                             const FitOptions& options);

/// Fits some of a tuning's constants. `residuals(tuning, out)` writes a relative error for each
/// weight.
template <class Tuning, class AllResiduals>
Tuning fit_jointly(Constants<Tuning> constants, Tuning tuning, const std::vector<double>& weights,
                   AllResiduals residuals, const FitOptions& options) {
  if (weights.empty()) return tuning;
  std::vector<double> prior;
  std::vector<Range> bounds;
  for (const auto& constant : constants) {
    prior.push_back(tuning.*constant.member);
    bounds.push_back(constant.bounds);
  }
  const auto assign = [&](std::span<const double> values) {
    for (std::size_t i = 0; i < values.size(); ++i) tuning.*constants[i].member = values[i];
  };
  const auto at = [&](std::span<const double> values, std::span<double> out) {
    assign(values);
    residuals(tuning, out);
  };
  assign(minimise(prior, bounds, weights, at, options));
  return tuning;
}

/// The same for independent errors, each of which is `residual(tuning, i)`.
template <class Tuning, class Residual>
Tuning fit(Constants<Tuning> constants, const Tuning& prior, const std::vector<double>& weights,
           Residual residual, const FitOptions& options = {}) {
  const auto residuals = [&](const Tuning& tuning, std::span<double> out) {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = residual(tuning, i);
  };
  return fit_jointly(constants, prior, weights, residuals, options);
}

/// Mean errors on rows that a fit did not see.
struct HeldOut {
  double before = 0;
  double after = 0;

  double noise = 0;  ///< The standard error of their difference.

  /// A few rows can only show that a fit does harm, and not that it does none.
  bool does_harm() const { return after > before + noise; }
};

/// Tries `refit` on all but a few rows, for each few in turn. `ratio` is predicted over measured.
template <class Row, class Tuning, class Refit, class Ratio>
HeldOut held_out_errors(const std::vector<const Row*>& rows, const Tuning& prior, Refit refit,
                        Ratio ratio) {
  const std::vector<double> ratios = predict_left_out(
      rows, every_tenth, 1, [&](const auto& seen, const Row&) { return refit(seen); },
      [&](const Tuning& tuning, const Row& row) { return ratio(row, tuning); });
  HeldOut errors;
  double squares = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double before = std::abs(ratio(*rows[i], prior) - 1);
    const double after = std::abs(ratios[i] - 1);
    errors.before += before / rows.size();
    errors.after += after / rows.size();
    squares += (after - before) * (after - before) / rows.size();
  }
  const double variance = std::max(squares - std::pow(errors.after - errors.before, 2), 0.0);
  if (rows.size() > 1) errors.noise = std::sqrt(variance / (rows.size() - 1));
  return errors;
}

}  // namespace flopcast
