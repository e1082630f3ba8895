// The timers that Megatron-LM prints after a step's line, with --timing-log-level 1 or 2.
#pragma once

#include <map>

#include "records/import/steps.h"

namespace flopcast::records {

enum class Timer { forward, backward, batch, gradients, gather, optimizer };
constexpr auto names(Timer) {
  return spelt("forward-compute", "backward-compute", "batch-generator", "all-grads-sync",
               "params-all-gather", "optimizer");
}

inline constexpr std::string_view kTimerPrefix = "timer_";

/// As timer_forward_compute_s: the most among the ranks, or with _min the least.
std::string timer_metric(Timer timer, bool is_least = false);

class MegatronTimers {
 public:
  void read(std::string_view line);
  /// The median of each.
  void add_metrics(Record& record) const;

 private:
  void add(std::string_view name, std::string_view milliseconds);

  std::map<std::string, Readings> seconds_;
};

}  // namespace flopcast::records
