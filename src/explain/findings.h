// What traces show by themselves, with or without a job to predict.
#pragma once

#include "explain/mechanisms.h"
#include "explain/profiler_trace.h"

namespace flopcast::explain {

/// The step of the rank that computes longest, with the spread among several.
Measurement measure_ranks(const std::vector<RankProfile>& ranks);

struct Finding {
  Cause cause = Cause::network;  ///< The first to test.
  double share = 0;              ///< Of the step, beyond what is predicted.
  std::string text;
};

/// The largest first. Without a job, `healthy` is all zeros.
std::vector<Finding> findings_of(const std::vector<RankProfile>& ranks, const Prediction& healthy);

}  // namespace flopcast::explain
