// The causes of a slow run. Each is one mechanism of the cost model, which is turned from its usual
// setting to the worst that is plausible.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/hardware/machine.h"
#include "explain/parts.h"

namespace flopcast::explain {

enum class Cause {
  network,
  power_cap,
  unfused_attention,
  unfused_pointwise,
  lost_overlap,
  uneven_routing,
  slow_rank,
  host,
  data_loader,
  batch_limit,
};
constexpr auto names(Cause) {
  return spelt("network", "power_cap", "unfused_attention", "unfused_pointwise", "lost_overlap",
               "uneven_routing", "slow_rank", "host", "data_loader", "batch_limit");
}

/// The short test that would confirm it.
std::string_view test_of(Cause cause);

/// A cause, at a `factor` of 1 where the run is healthy.
struct Fault {
  Cause cause = Cause::network;
  double worst = 1;  ///< The largest plausible factor; 1 for what is only on or off.
  std::function<std::string(double factor)> setting;
  double share = 1;  ///< Its weight among the forms of its cause.
};

/// A fault with its predictions, at factors from 1 to the worst in equal ratios.
struct Mechanism {
  Fault fault;
  std::vector<Prediction> curve;  ///< It stops short where the run would not have fitted.

  bool is_switch() const { return fault.worst == 1; }
  /// A `position` counts the points of the curve, and may lie between two.
  double factor_at(double position) const;
  Prediction at(double position) const;
};

inline constexpr int kCurveSteps = 12;

/// All that the cost model says of a job, before any measurement is seen.
struct Expectation {
  Prediction healthy;
  Range interval{1, 1};  ///< Holds 90% of healthy runs, as multiples of the prediction.
  std::vector<Mechanism> mechanisms;

  /// Leaves out a fault that costs this job nothing.
  void add(Fault fault, const std::function<std::optional<Prediction>(double factor)>& predict);
};

/// A fault of the hardware, which training and serving share.
struct MachineFault {
  Fault fault;
  Machine (*apply)(Machine machine, double factor);
};

MachineFault slow_network(const Machine& machine);
MachineFault slow_links(const Machine& machine);
MachineFault power_cap(const Machine& machine);
/// It slows every GPU, since the slowest sets the pace of all.
MachineFault slow_gpu();

Fault slow_host();
Fault unfused_pointwise();

}  // namespace flopcast::explain
