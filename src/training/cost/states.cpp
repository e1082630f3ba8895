#include "training/cost/states.h"

#include <algorithm>

#include "training/cost/compression.h"

namespace flopcast {
namespace {

// All in 16 bits. DeepSpeed's ZeRO has a partition of master weights even then.
bool is_pure(const Setting& setting) {
  const Layout& layout = setting.layout;
  return size_of(layout.master_dtype) < Bytes(4) && size_of(layout.optimizer_dtype) < Bytes(4) &&
         !setting.software.sized_buckets;
}

bool is_precision_aware(const Setting& setting) {
  return setting.software.precision_aware && (setting.layout.optimizer_dtype != DataType::fp32 ||
                                              setting.layout.offload_optimizer != Offload::none);
}

// 32-bit weights are their own masters, and so are those of pure bf16.
Bytes master_size(const Setting& setting) {
  const Layout& layout = setting.layout;
  if (layout.number_size() == Bytes(4) || is_pure(setting)) return {};
  return is_precision_aware(setting) ? Bytes(2) : size_of(layout.master_dtype);
}

// Where there are no separate master weights.
Bytes stored_size(const Layout& layout) {
  return std::min(size_of(layout.master_dtype), size_of(layout.optimizer_dtype));
}

}  // namespace

StageWeights stage_weights(const StageRun& stage, const std::vector<BlockWork>& blocks) {
  StageWeights weights;
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    weights.trained.add(blocks[b].parameters, stage.blocks[b]);
    weights.frozen.add(blocks[b].frozen, stage.blocks[b]);
  }
  weights.outside_layers = stage.blocks.front() * blocks.front().parameters.total() +
                           stage.blocks.back() * blocks.back().parameters.total();
  if (stage.blocks.back() > stage.blocks.front()) {
    Parameters& tied = blocks.front().has_backward ? weights.trained : weights.frozen;
    tied.dense += blocks.back().tied_parameters;
  }
  return weights;
}

States model_states(const StageWeights& weights, const Replicas& replicas, const Setting& setting) {
  const Layout& layout = setting.layout;
  const Implementation& software = setting.software;
  const double whole = weights.trained.total();
  const double shard = replicas.shard(weights.trained);
  const Bytes number = layout.number_size();
  const Bytes stored = stored_size(layout);
  const Bytes sum = size_of(layout.grad_dtype);
  const bool shards_weights = layout.zero_stage >= (software.separate_master_weights ? 3 : 2);

  States states{.optimizer = shard * moments_size(layout)};
  if (row_of(layout.optimizer).newton_schulz_steps > 0)
    states.optimizer += replicas.shard({weights.outside_layers}) * moments_size(layout);
  if (software.separate_master_weights) {
    states.weights = (shards_weights ? shard : whole) * number;
    states.optimizer += shard * master_size(setting);
    // DeepSpeed's estimator of stage 3 counts a gradient once, in the wider of its types.
    const bool counts_once = software.widens_for_update && layout.zero_stage == 3;
    const bool both = software.keeps_autograd_gradients && number < sum && !counts_once;
    states.gradients = (replicas.reduces_each_pass() ? shard : whole) * (both ? sum + number : sum);
    if (sum < Bytes(4) && !is_pure(setting) && !is_precision_aware(setting))
      states.widened = shard * (size_of(layout.master_dtype) - (counts_once ? sum : Bytes()));
  } else {
    // The weights and their gradients are stored as the optimizer wants them.
    states.weights = (shards_weights ? shard : whole) * stored;
    const bool stays_whole = replicas.is_sharded() && !replicas.reduces_each_pass();
    states.gradients = stays_whole ? whole * sum : shard * stored;
  }
  if (const double frozen = weights.frozen.total(); frozen > 0)
    states.weights += (shards_weights ? replicas.shard(weights.frozen) : frozen) * number;
  if (row_of(layout.optimizer).sends_signs)
    states.optimizer += one_bit_errors(whole, layout.replicas());

  const bool has_working_copy = number < stored || (shards_weights && replicas.is_sharded());
  const bool stays_gathered = layout.zero_stage == 3 ? !replicas.gathers_each_pass()
                                                     : !software.separate_master_weights &&
                                                           has_working_copy && !software.autocasts;
  if (stays_gathered) states.gathered = (shards_weights ? weights.total() : whole) * number;
  if (const Count ranks = replicas.second_copy_ranks(); ranks > 1)
    states.gathered += weights.total() / ranks * number;
  return states;
}

Bytes bucket_memory(const StageWeights& weights, const Replicas& replicas, const Setting& setting) {
  const Layout& layout = setting.layout;
  const double whole = weights.trained.total();
  if (setting.software.mirrors_gradients && layout.replicas() > 1)
    return whole * size_of(layout.grad_dtype);
  const double filled = layout.replicas() > 1 ? std::min(replicas.bucket(), whole) : 0;
  if (!setting.software.sized_buckets || layout.zero_stage == 0)
    return setting.software.bucket_buffers * filled * layout.number_size();

  // Once gradients are sharded, DeepSpeed allocates its bucket whole, however little fills it.
  const double reducing = layout.zero_stage >= 2 ? replicas.bucket() : filled;
  if (layout.zero_stage == 3) return (reducing + filled) * layout.number_size();
  const double gathering = layout.replicas() > 1 ? std::min(1.0 * layout.gather_bucket, whole) : 0;
  return ((layout.grad_overlap ? 2 : 1) * reducing + gathering) * layout.number_size();
}

Bytes saved_size(const Setting& setting) {
  const Layout& layout = setting.layout;
  return moments_size(layout) + (setting.software.separate_master_weights
                                     ? layout.number_size() + master_size(setting)
                                     : stored_size(layout));
}

}  // namespace flopcast
