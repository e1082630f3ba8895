// What the cost model expects of a training step, healthy and with each fault.
#pragma once

#include "explain/mechanisms.h"
#include "training/job/job.h"

namespace flopcast::explain {

/// How a run was watched, which decides what a fault looks like.
struct Observer {
  bool is_trace = false;      ///< Else Megatron's timers, if anything.
  double share_of_ranks = 1;  ///< That were timed.
  Bytes memory;               ///< The measured peak; 0 if unknown.
};

/// Its parts are those of the rank that computes longest.
Prediction predict_step(const Job& job);

Expectation expect_training(const Job& job, const Observer& observer);

}  // namespace flopcast::explain
