// What makes a layout possible at all. Whether a framework can launch it is for launch/ to say.
#pragma once

#include <optional>
#include <string>

#include "training/job/job.h"

namespace flopcast {

struct Problem {
  std::string key;
  std::string message;  ///< Follows the key: its value, what is wrong, and what to use.
};

/// With the settings that no choice of degrees can mend: types, and what is trained.
std::optional<Problem> setting_problem(const Job& job);

/// The first reason why the job cannot be laid out so.
std::optional<Problem> layout_problem(const Job& job, const Layout& layout);

/// The first of those reasons that holds on any number of GPUs, since it lies in the model.
std::optional<Problem> model_problem(const Job& job, const Layout& layout);

// Parts of layout_problem(), for a search that fixes a few keys at a time.
std::optional<Problem> tensor_problem(const Job& job, const Layout& layout);
std::optional<Problem> context_problem(const Job& job, const Layout& layout);
std::optional<Problem> pipeline_problem(const Job& job, const Layout& layout);
std::optional<Problem> trace_problem(const Job& job, const Layout& layout);
std::optional<Problem> sharding_problem(const Layout& layout);

/// Refuses a job with either kind of problem, naming the place that the key came from.
void check_job(const Job& job, const Fields& settings);

/// The values that the model allows by itself.
std::vector<Count> possible_tp(const Workload& workload);
std::vector<Count> possible_ep(const Workload& workload);

}  // namespace flopcast
