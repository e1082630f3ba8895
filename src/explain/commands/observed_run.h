// From the files or the record that a request names to a measurement, and what was expected of it.
#pragma once

#include "core/command/answer.h"
#include "explain/mechanisms.h"
#include "explain/profiler_trace.h"

namespace flopcast::explain {

/// What the whole is.
enum class Timed { step, request, output_token, collective };
constexpr auto names(Timed) { return spelt("step", "request", "output_token", "collective"); }

struct ObservedRun {
  std::string source;
  Timed timed = Timed::step;
  Measurement measured;
  std::optional<Expectation> expected;  ///< None for traces without a job.
  Value job;                            ///< Its `workload`, `gpu` and `gpus`, as far as known.
  std::vector<RankProfile> ranks;       ///< Of traces.
};

ObservedRun read_observed_run(const Fields& request, Warnings& warnings);

}  // namespace flopcast::explain
