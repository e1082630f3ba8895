#include "training/cost/block_time.h"

#include <algorithm>
#include <cmath>

namespace flopcast {
namespace {

constexpr PerName<Kernel, TimePart> kPartOfKernel{{TimePart::matmul, TimePart::matmul,
                                                   TimePart::experts, TimePart::attention,
                                                   TimePart::attention, TimePart::pointwise}};
constexpr PerName<Axis, TimePart> kPartOfAxis{
    {TimePart::tensor_parallel, TimePart::context_parallel, TimePart::expert_parallel,
     TimePart::tensor_parallel}};

// Each kind of kernel's speed in a run, over its speed when timed alone.
PerName<Kernel, double> speeds(const Setting& setting, const RunTuning& run) {
  const Gpu& gpu = setting.gpu;
  const double clock = clock_under_limit(gpu, run);
  const Layout& layout = setting.layout;
  const KernelTuning& kernels = gpu.kernels;
  // However it is calibrated, no kernel beats the peak.
  const auto at_most_peak = [&](double speed, double efficiency) {
    return std::min(speed, (1 + kernels.throttle) / efficiency);
  };
  const double relief = (1 + kernels.throttle) / (1 + run.lasting_throttle * kernels.throttle);
  const double matmul = at_most_peak(
      relief * (gpu.power_bound ? run.sustained_matmul_power_bound : run.sustained_matmul),
      kernels.matmul_efficiency);
  const double scaled = layout.fp8_recipe == Fp8Recipe::rowwise ? run.rowwise_speed : 1;
  const double quantised =
      layout.precision == DataType::fp4
          ? at_most_peak(matmul * run.sustained_fp4, kernels.fp4_efficiency)
          : at_most_peak(matmul * run.sustained_fp8 * scaled,
                         std::max(kernels.fp8_efficiency, kernels.fp8_block_efficiency));
  double attention = relief * run.sustained_attention;
  const AttentionKernel kernel = setting.software.kernel_for(layout.attention_kernel);
  if (kernel == AttentionKernel::flash1) attention *= run.flash1_speed;
  if (kernel == AttentionKernel::flash2 && outruns_flash2(gpu)) attention *= run.sustained_flash2;

  PerName<Kernel, double> speed;
  speed[Kernel::matmul] = clock * matmul;
  speed[Kernel::fp8_matmul] = clock * quantised;
  speed[Kernel::expert_matmul] = clock * (is_quantised(layout.precision) ? quantised : matmul);
  speed[Kernel::attention] = clock * attention;
  speed[Kernel::unaligned] = clock * run.unaligned_efficiency;
  speed[Kernel::pointwise] = run.pointwise_speed;
  return speed;
}

// DeepEP and HybridEP write to their peers' memory themselves, so NCCL's efficiencies do not apply.
Contention without_nccl(const KernelTuning& nccl, const RunTuning& run) {
  return {run.fused_dispatch_efficiency / nccl.all_to_all_efficiency,
          run.fused_dispatch_efficiency / nccl.network_efficiency * run.network_bandwidth};
}

class Timer {
 public:
  Timer(const Setting& setting, const RunTuning& run)
      : run_(run),
        layout_(setting.layout),
        launch_(run.host_kernel_us *
                (setting.software.wraps_kernels ? run.host_wrapped_kernel : 1) * kMicrosecond),
        loops_(setting.software.loops_experts),
        stacks_(setting.software.stacks_experts),
        speed_(speeds(setting, run)) {
    Contention shared = contention(run);
    if (setting.software.waits_for_gpu) shared.link_speed *= run.blocking_link_speed;
    const PerName<Axis, Group> groups{{{{layout_.tp, 1},
                                        {layout_.cp, layout_.tp},
                                        {layout_.ep, layout_.expert_tp},
                                        {layout_.expert_tp, 1}}}};
    for (std::size_t axis = 0; axis < groups.values.size(); ++axis) {
      groups_.values[axis] = {groups.values[axis], setting.fabric, setting.gpu.kernels, shared};
    }
    if (is_fused(layout_.dispatcher)) {
      groups_[Axis::expert] = {groups[Axis::expert], setting.fabric, setting.gpu.kernels,
                               without_nccl(setting.gpu.kernels, run)};
    }
  }

  BlockTime time(const BlockWork& work) const {
    BlockTime block;
    // The fullest GPU sets the pace of the experts and of their all-to-alls.
    const double load = 1 + run_.routing_spread * work.unevenness;
    block.forward = time(work.forward, load, block.parts);
    block.backward = time(work.backward, load, block.parts);
    block.recompute = time(work.recompute, load, block.recompute_parts, true);
    block.backward.add(block.recompute);
    block.parts.add(block.recompute_parts);
    block.weight_gradients = work.weight_gradients / speed_[Kernel::matmul];
    // With a fixed capacity the host need not wait for the counts.
    block.waits_for_counts = work.forward.routings > 0 && layout_.capacity_factor == 0 && !loops_;
    return block;
  }

 private:
  PassTime time(const Pass& pass, double load, TimeBreakdown& parts,
                bool is_recomputed = false) const {
    PassTime total;
    total.routing = pass.routings * run_.host_dispatch_ms / 2 * kMillisecond;
    if (loops_) {
      total.gpu = pass.experts * run_.host_loop_us * kMicrosecond;
      parts[TimePart::host] += total.gpu;
    } else if (!stacks_) {
      total.routing += pass.experts * run_.host_expert_us / 2 * kMicrosecond;
    }
    total.host = (pass.launches - pass.bare_launches) * launch_ +
                 pass.bare_launches * run_.host_kernel_us * kMicrosecond +
                 pass.routings * run_.host_expert_layer_ms / 2 * kMillisecond + total.routing;
    // One graph of an iteration needs a grouped kernel that reads the counts on the GPU.
    const bool is_one_kernel = stacks_ || layout_.cuda_graphs == CudaGraphs::full_iteration;
    const double speed =
        std::min(is_one_kernel ? run_.sustained_grouped : run_.sustained_experts, 1.0);
    // A GPU's only expert is a dense GEMM, as is each of a loop.
    const double grouped =
        pass.experts > 0 && !loops_ ? std::max(1 - pass.routings / pass.experts, 0.0) : 0;
    const double experts = load * std::lerp(1.0, 1 / speed, grouped);
    const Seconds tails =
        (is_one_kernel ? 0 : pass.expert_gemms) * run_.expert_gemm_us * kMicrosecond;
    parts[is_recomputed ? TimePart::recompute : TimePart::experts] += tails;
    total.gpu += tails;
    for (std::size_t kernel = 0; kernel < speed_.values.size(); ++kernel) {
      const TimePart part = kPartOfKernel.values[kernel];
      const Seconds time = (part == TimePart::experts ? experts : 1) * pass.kernels.values[kernel] /
                           speed_.values[kernel];
      parts[is_recomputed ? TimePart::recompute : part] += time;
      total.gpu += time;
    }
    for (const Exchange& exchange : pass.exchanges) {
      const double hidden =
          exchange.axis == Axis::expert ? run_.expert_overlap : run_.tensor_overlap;
      Seconds transfer = groups_[exchange.axis].time(exchange.collective, exchange.size);
      if (exchange.axis == Axis::expert) transfer *= load;
      const Seconds time = exchange.times * exposed(transfer, exchange.cover, hidden);
      parts[kPartOfAxis[exchange.axis]] += time;
      total.gpu += time;
      total.host += exchange.times * run_.host_collective_us * kMicrosecond;
    }
    return total;
  }

  const RunTuning& run_;
  const Layout& layout_;
  Seconds launch_;
  bool loops_;
  bool stacks_;
  PerName<Kernel, double> speed_;
  PerName<Axis, Communicator> groups_;
};

}  // namespace

Contention contention(const RunTuning& run) {
  return {run.link_speed, run.network_speed * run.network_bandwidth, run.network_latency};
}

std::vector<BlockTime> block_times(const std::vector<BlockWork>& blocks, const Setting& setting,
                                   const RunTuning& run) {
  const Timer timer(setting, run);
  std::vector<BlockTime> times;
  times.reserve(blocks.size());
  for (const BlockWork& block : blocks) times.push_back(timer.time(block));
  return times;
}

}  // namespace flopcast
