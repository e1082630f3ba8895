// The error on measurements that a fit has not seen. Every fold is fitted anew, from nothing.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "search/fit_kernels.h"
#include "search/fit_runs.h"

namespace flopcast {

/// What a fit did not see when it predicted a row.
enum class Holdout { rows, source, gpu };
constexpr auto names(Holdout) { return spelt("rows", "source", "gpu"); }

struct RunValidation {
  /// For each sample.
  PerName<Holdout, std::vector<Estimate>> estimates;
  /// The step time at the one utilisation that suits the other sources best.
  std::vector<Seconds> baseline;
  /// By source: the mean error on its other dense runs after calibrating on five.
  std::map<std::string, double> calibrated;
};

RunValidation cross_validate(const std::vector<Sample>& samples, int threads);

/// For each timing of one table, with Holdout::rows and Holdout::source.
PerName<Holdout, std::vector<Seconds>> cross_validate(TableKind kind,
                                                      const OperatorMeasurements& measurements,
                                                      int threads);

/// Model FLOPs: three times the forward pass's, without masked attention or recomputation.
Flops model_flops(const Job& job, const Layout& layout);
/// Those over the GPUs' peak in the layout's precision.
double utilisation(const Job& job, const Layout& layout, Seconds step);

}  // namespace flopcast
