#include "training/cost/traced_work.h"

#include <utility>

#include "core/base/error.h"
#include "core/perf/kernels.h"

namespace flopcast {
namespace {

Pass priced(const TracedPass& traced, bool is_backward, const Setting& setting) {
  const Gpu& gpu = setting.gpu;
  const DataType precision = unquantised(setting.layout.precision);
  Pass pass;
  for (const TracedGemm& each : traced.gemms) {
    Gemm gemm{each.m, each.n, each.k, each.is_wide ? DataType::fp32 : precision, each.batch};
    gemm.whole_waves = setting.software.whole_waves;
    pass.run(each.is_grouped ? Kernel::expert_matmul : Kernel::matmul,
             each.calls * gemm_cost(gemm, gpu).time, each.calls);
    if (!each.is_grouped) continue;
    pass.routings = 1;
    pass.experts = each.batch;
  }
  for (const TracedAttention& each : traced.attention) {
    const AttentionCall call{each.shape,
                             each.batch,
                             each.queries,
                             each.keys,
                             setting.software.kernel_for(setting.layout.attention_kernel),
                             precision};
    const KernelCost cost =
        each.is_backward ? attention_backward_cost(call, gpu) : attention_forward_cost(call, gpu);
    pass.run(Kernel::attention, each.calls * cost.time, each.calls * (is_backward ? 4 : 2));
  }
  if (traced.kernels > 0) {
    pass.run(Kernel::pointwise,
             traced.kernels * stream_time(traced.streamed / traced.kernels, 1, gpu),
             traced.kernels);
  }
  return pass;
}

const Recording& recording_for(const TracedBlock& block, const Setting& setting) {
  const Numerics numerics = numerics_of(setting.layout, setting.software);
  const Recording* found = block.find(setting.layout.micro_batch, numerics);
  if (found == nullptr) {
    refuse("the model was not traced at a micro-batch of {} in {}; trace it so",
           setting.layout.micro_batch, name_of(numerics));
  }
  return *found;
}

}  // namespace

Numerics numerics_of(const Layout& layout, const Implementation& software) {
  if (layout.number_size() == Bytes(4)) return Numerics::fp32;
  return software.has_wide_stream(layout) ? Numerics::autocast : Numerics::pure;
}

BlockWork traced_work(const TracedBlock& block, const Setting& setting) {
  const Recording& recording = recording_for(block, setting);
  BlockWork work{.forward = priced(recording.forward, false, setting),
                 .recompute = priced(recording.recompute, false, setting),
                 .backward = priced(recording.backward, true, setting),
                 .parameters = {1.0 * block.trained},
                 .frozen = {recording.frozen / setting.layout.number_size()}};
  work.tied_parameters = block.tied;
  work.tensors = work.large_tensors = block.tensors;
  work.largest_module = block.largest_module;
  work.has_backward = work.backward.launches > 0;
  work.saved = work.saved_whole = recording.saved;
  work.gradients = recording.working;
  return work;
}

BlockWork traced_block_work(const Workload& workload, std::size_t block, const Setting& setting) {
  const TracedBlock& traced = *std::get<Traced>(workload.blocks[block].operators[0].what).block;
  BlockWork work = traced_work(traced, setting);
  const bool is_output = block + 1 == workload.blocks.size();
  if (is_output) work.logits = std::exchange(work.gradients, Bytes());
  if (is_output || block == 0 || setting.layout.recompute != Recompute::full ||
      !work.has_backward) {
    work.recompute = {};
    return work;
  }
  const Recording& recording = recording_for(traced, setting);
  work.rebuilt = work.saved;
  work.saved = std::min(recording.output, work.saved);
  work.cached = recording.cached;
  return work;
}

}  // namespace flopcast
