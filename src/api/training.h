// What `plan` and `predict` share: reading a job from a request, and describing its estimate.
#pragma once

#include <optional>

#include "api/answer.h"
#include "job/job.h"

namespace flopcast::api {

/// The request, with the keys of its `layout` file behind its own.
Fields with_layout_file(const Fields& request);

Job requested_job(const Fields& request, std::vector<std::string>& warnings);

/// How long training goes on, and at what price.
struct Horizon {
  std::optional<double> tokens;
  std::optional<Count> steps;
  std::optional<double> dollars_per_gpu_hour;
};

Horizon read_horizon(const Fields& request);

/// The object that `predict --json` prints.
Value describe(const Job& job, const Layout& layout, const Estimate& estimate,
               const Horizon& horizon = {});

/// Its `launch` entry.
Value describe_launch(const Job& job, const Layout& layout);

/// The keys of the layout that took a default, but for those in `chosen`.
Value assumed_keys(const Job& job, const Layout& layout, const Fields& request,
                   const std::vector<std::string>& chosen = {});

/// One step, pass by pass.
Value timeline(const Job& job, const Layout& layout);

}  // namespace flopcast::api
