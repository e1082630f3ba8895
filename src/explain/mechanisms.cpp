#include "explain/mechanisms.h"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>

namespace flopcast::explain {
namespace {

// NCCL over TCP in place of RDMA, or over PCIe in place of NVLink.
constexpr double kSlowestFabric = 32;
// An H100 takes a limit of 200 W, of its 700.
constexpr double kLowestPower = 3.5;
// A GPU that throttles for heat keeps about a third of its clock.
constexpr double kSlowestGpu = 3;
// Eight ranks that are pinned to one core.
constexpr double kSlowestHost = 8;

Machine with_slow_network(Machine machine, double factor) {
  for (std::size_t tier = 1; tier < machine.fabric.tiers.size(); ++tier)
    machine.fabric.tiers[tier].bandwidth *= 1 / factor;
  return machine;
}

Machine with_slow_links(Machine machine, double factor) {
  machine.fabric.tiers[0].bandwidth *= 1 / factor;
  for (Tier& group : machine.fabric.neighbourhoods) group.bandwidth *= 1 / factor;
  return machine;
}

Machine with_power_cap(Machine machine, double factor) {
  machine.gpu.watts /= factor;
  return machine;
}

Machine with_slow_gpu(Machine machine, double factor) {
  for (FlopRate& peak : machine.gpu.peak.values) peak *= 1 / factor;
  machine.gpu.memory_bandwidth *= 1 / factor;
  return machine;
}

}  // namespace

std::string_view test_of(Cause cause) {
  constexpr PerName<Cause, std::string_view> kTests{
      {"Run nccl-tests' `all_reduce_perf -b 1G -e 1G` on one node and then on all, and give each "
       "output to `flopcast explain`. With NCCL_DEBUG=INFO, `via NET/Socket` or `via SHM` shows a "
       "fallback.",
       "Under load, run `nvidia-smi -q -d POWER,PERFORMANCE`: the limit is below the default, or "
       "SW Power Cap is active at a low clock, on every GPU.",
       "In a profile, softmax kernels stand where flash, fmha or sdpa kernels should. Under "
       "Transformer Engine, NVTE_DEBUG=1 NVTE_DEBUG_LEVEL=2 says why.",
       "In a profile, norms, rotary embeddings and activations are chains of "
       "elementwise_kernel. Check that compilation or the fused kernels are installed and on.",
       "Turn the overlap off for 20 steps: if it was lost, the time stays the same. Check "
       "CUDA_DEVICE_MAX_CONNECTIONS against the framework's advice.",
       "Log the tokens of each expert, or force an even routing for a short run "
       "(--moe-router-force-load-balancing in Megatron): the gap closes.",
       "Under load, compare `nvidia-smi --query-gpu=clocks.sm,temperature.gpu --format=csv` on all "
       "nodes, or give `flopcast explain` a trace of each rank: one GPU stands apart.",
       "In `top -H`, each GPU's main thread is at 100% of a core, or shares one, and a profile "
       "shows gaps between kernels. Check the CPU binding and the cores for each task.",
       "Run 20 steps on one batch that stays in memory (--mock-data in Megatron): the gap closes.",
       "Read the server's log under load: requests wait while few run. If the KV cache is full, "
       "give it more memory; if not, raise the limit on running requests."}};
  return kTests[cause];
}

double Mechanism::factor_at(double position) const {
  return std::pow(fault.worst, position / kCurveSteps);
}

// Between two points, times are taken to be linear in the factor.
Prediction Mechanism::at(double position) const {
  const double below = std::floor(position);
  const auto index = static_cast<std::size_t>(below);
  if (index + 1 >= curve.size()) return curve.back();
  const double along =
      (factor_at(position) - factor_at(below)) / (factor_at(below + 1) - factor_at(below));
  Prediction between{(1 - along) * curve[index].whole + along * curve[index + 1].whole};
  between.parts.add(curve[index].parts, 1 - along);
  between.parts.add(curve[index + 1].parts, along);
  return between;
}

void Expectation::add(Fault fault,
                      const std::function<std::optional<Prediction>(double factor)>& predict) {
  constexpr double kLeastCost = 1.001;
  Mechanism mechanism{std::move(fault)};
  if (!mechanism.is_switch()) mechanism.curve.push_back(healthy);
  for (int step = 1; step <= (mechanism.is_switch() ? 1 : kCurveSteps); ++step) {
    const std::optional<Prediction> turned = predict(mechanism.factor_at(step));
    if (!turned) break;
    mechanism.curve.push_back(*turned);
  }
  if (!mechanism.curve.empty() && mechanism.curve.back().whole > kLeastCost * healthy.whole)
    mechanisms.push_back(std::move(mechanism));
}

MachineFault slow_network(const Machine& machine) {
  const double gbit = machine.fabric.network_per_node() / kGbitPerSecond;
  const auto setting = [=](double factor) {
    return fmt::format("{:.0f} Gbit/s for each node, not {:.0f}", gbit / factor, gbit);
  };
  return {Fault{Cause::network, kSlowestFabric, setting}, with_slow_network};
}

MachineFault slow_links(const Machine& machine) {
  const double rate = machine.fabric.tiers[0].bandwidth / kGBPerSecond;
  const auto setting = [=](double factor) {
    return fmt::format("{:.0f} GB/s between a node's GPUs, not {:.0f}", rate / factor, rate);
  };
  return {Fault{Cause::network, kSlowestFabric, setting}, with_slow_links};
}

MachineFault power_cap(const Machine& machine) {
  const auto setting = [watts = machine.gpu.watts](double factor) {
    return fmt::format("a limit of {:.0f} W, not {:.0f}", watts / factor, watts);
  };
  return {Fault{Cause::power_cap, kLowestPower, setting}, with_power_cap};
}

MachineFault slow_gpu() {
  const auto setting = [](double factor) {
    return fmt::format("one GPU at {:.0f}% of its speed", 100 / factor);
  };
  return {Fault{Cause::slow_rank, kSlowestGpu, setting}, with_slow_gpu};
}

Fault slow_host() {
  return {Cause::host, kSlowestHost, [](double factor) {
            return fmt::format("a host that takes {:.1f} times as long as usual", factor);
          }};
}

Fault unfused_pointwise() {
  return {Cause::unfused_pointwise, 1,
          [](double) { return "norms, rotary embeddings and activations that are not fused"; }};
}

}  // namespace flopcast::explain
