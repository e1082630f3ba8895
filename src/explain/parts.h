// What is timed of a run: a whole, such as a step or a request, and sometimes its parts.
#pragma once

#include <map>

#include "core/base/names.h"
#include "core/base/units.h"

namespace flopcast::explain {

/// The parts that one source times do not overlap, but for `rank_spread`.
enum class Part {
  // By Megatron's timers.
  forward,
  backward,
  gradient_sync,
  optimizer,
  // By a profiler trace.
  gemm,
  attention,  ///< Fused kernels only.
  other_kernels,
  communication,  ///< While no other kernel runs.
  idle,
  // By a serving benchmark.
  ttft,
  decoding,

  data_loader,
  rest,         ///< Of the whole, beside the other parts that are timed.
  rank_spread,  ///< How much longer the slowest rank computes than the fastest.
};
constexpr auto names(Part) {
  return spelt("forward", "backward", "gradient_sync", "optimizer", "gemm", "attention",
               "other_kernels", "communication", "idle", "ttft", "decoding", "data_loader", "rest",
               "rank_spread");
}

using TimedParts = std::map<Part, Seconds>;

struct Measurement {
  Seconds whole;
  double error = 0;  ///< The standard error of its logarithm.
  TimedParts parts;
};

/// By the cost model, which has every part.
struct Prediction {
  Seconds whole;
  PerName<Part, Seconds> parts;
};

/// What the parts leave of the whole.
Seconds rest_of(Seconds whole, const TimedParts& parts);

/// The prediction of each part that is measured.
TimedParts beside(const Measurement& measured, const Prediction& predicted);

}  // namespace flopcast::explain
