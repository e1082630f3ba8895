#include "cost/memory.h"

#include <algorithm>

#include "cost/schedule.h"

namespace flopcast {
namespace {

using Parts = PerName<MemoryPart, Bytes>;

void add_state(Parts& parts, const Parameters& parameters, const Replicas& replicas,
               const Setting& setting) {
  const Layout& layout = setting.layout;
  const Implementation& software = setting.software;
  const double whole = parameters.total();
  const double shard = replicas.shard(parameters);
  const Bytes number = layout.number_size();
  const Bytes moment = size_of(layout.optimizer_dtype);
  const Bytes sum = size_of(layout.grad_dtype);

  parts[MemoryPart::optimizer] = 2 * shard * moment;
  if (software.separate_master_weights) {
    parts[MemoryPart::weights] = (layout.zero_stage == 3 ? shard : whole) * number;
    if (number < Bytes(4)) parts[MemoryPart::optimizer] += shard * Bytes(4);
    const bool both = software.keeps_autograd_gradients && number < sum;
    parts[MemoryPart::gradients] =
        (replicas.reduces_each_pass() ? shard : whole) * (both ? sum + number : sum);
    // The update takes its gradients in fp32.
    if (sum < Bytes(4)) parts[MemoryPart::gradients] += shard * Bytes(4);
  } else {
    // The weights and their gradients are stored as the optimiser wants them.
    parts[MemoryPart::weights] = (layout.zero_stage >= 2 ? shard : whole) * moment;
    const bool stays_whole = replicas.is_sharded() && !replicas.reduces_each_pass();
    parts[MemoryPart::gradients] = stays_whole ? whole * sum : shard * moment;
  }
  const bool stays_gathered = layout.zero_stage == 3
                                  ? !replicas.gathers_each_pass()
                                  : !software.separate_master_weights && number < moment;
  if (stays_gathered) parts[MemoryPart::gathered_weights] = whole * number;
  if (layout.replicas() > 1) {
    parts[MemoryPart::buffers] +=
        software.bucket_buffers * std::min(replicas.bucket(), whole) * number;
  }
}

Parts stage_memory(const StageRun& stage, const std::vector<BlockWork>& blocks, Count width,
                   const Replicas& replicas, const Setting& setting, const RunTuning& run) {
  const Layout& layout = setting.layout;
  Parts parts;
  add_state(parts, stage_parameters(stage, blocks), replicas, setting);

  Bytes kept;
  Bytes logits;
  Bytes working;
  Bytes largest_weight;
  double largest_layer = 0;
  double embeddings = 0;
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    if (stage.blocks[b] == 0) continue;
    const BlockWork& block = blocks[b];
    const bool is_output = b + 1 == blocks.size();
    // The loss's backward pass follows its forward pass at once.
    (is_output ? parts[MemoryPart::logits] : kept) += stage.blocks[b] * block.kept;
    logits = std::max(logits, block.logits);
    largest_weight = std::max(largest_weight, block.largest_weight);
    working = std::max(working, block.rebuilt + run.working_size * block.gradients);
    if (b == 0 || is_output) {
      embeddings += block.parameters.total();
    } else {
      largest_layer = std::max(largest_layer, block.parameters.total());
    }
  }
  const double held = micro_batches_held(Pipeline::of(layout), stage.first);
  parts[MemoryPart::activations] = run.activation_size * held * kept;

  // The peak is in the loss or in the first layer's backward pass after it.
  const Bytes number = layout.number_size();
  const bool gathers = replicas.gathers_each_pass() && replicas.is_sharded();
  const Bytes layer_gradients =
      gathers ? largest_layer * (number + replicas.reduced_number_size()) : Bytes();
  if (parts[MemoryPart::logits] + logits > working + layer_gradients) {
    parts[MemoryPart::logits] += logits;
  } else {
    parts[MemoryPart::logits] = Bytes();
    parts[MemoryPart::working] = working;
    parts[MemoryPart::gathered_weights] += layer_gradients;
  }
  parts[MemoryPart::working] += largest_weight;
  // The running layer and the next; the embeddings stay gathered throughout.
  if (gathers) parts[MemoryPart::gathered_weights] += (2 * largest_layer + embeddings) * number;

  parts[MemoryPart::buffers] += run.workspace_gib * kGiB;
  if (layout.pp > 1) {
    const double tensors =
        2 + (setting.software.keeps_stage_outputs ? held * layout.virtual_stages : 0);
    parts[MemoryPart::buffers] += tensors * layout.stream_tokens() * width * number;
  }
  return parts;
}

}  // namespace

Parameters stage_parameters(const StageRun& stage, const std::vector<BlockWork>& blocks) {
  Parameters parameters;
  for (std::size_t b = 0; b < blocks.size(); ++b)
    parameters.add(blocks[b].parameters, stage.blocks[b]);
  if (stage.blocks.back() > stage.blocks.front()) parameters.dense += blocks.back().tied_parameters;
  return parameters;
}

Memory peak_memory(const std::vector<StageRun>& stages, const std::vector<BlockWork>& blocks,
                   Count width, const Replicas& replicas, const Setting& setting,
                   const RunTuning& run) {
  const Layout& layout = setting.layout;
  Memory memory;
  for (const StageRun& stage : stages) {
    const Parts parts = stage_memory(stage, blocks, width, replicas, setting, run);
    const Bytes allocated = parts.total();
    if (allocated > memory.allocated) {
      memory.parts = parts;
      memory.allocated = allocated;
      memory.stage = stage.first;
    }
    const Bytes short_lived = parts[MemoryPart::logits] + parts[MemoryPart::working] +
                              parts[MemoryPart::gathered_weights];
    memory.reserved =
        std::max(memory.reserved, (1 + run.fragmentation) * allocated +
                                      run.reserve_of_activations * parts[MemoryPart::activations] +
                                      run.reserve_of_working * short_lived);
  }
  double communicators = 0;
  for (const Count ranks : {layout.tp, layout.cp, layout.dp, layout.pp, layout.ep})
    communicators += ranks > 1 ? 1 : 0;
  const Bytes outside = (run.context_gib + communicators * run.communicator_gib) * kGiB;
  memory.needed = (1 + run.fragmentation) * memory.allocated + outside;
  memory.device = std::min(memory.reserved + outside, std::max(memory.needed, setting.gpu.memory));
  memory.reserved = memory.device - outside;
  return memory;
}

}  // namespace flopcast
