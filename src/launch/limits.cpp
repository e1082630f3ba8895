#include "launch/limits.h"

#include <algorithm>

namespace flopcast {
namespace {

template <class T>
bool has(const std::vector<T>& choices, T choice) {
  return std::ranges::find(choices, choice) != choices.end();
}

}  // namespace

std::string_view launch_obstacle(const Framework& framework, const Transformer& model,
                                 const Layout& layout) {
  const Launches& launches = framework.launches;
  if (!has(launches.precisions, layout.precision)) return "does not train in this precision";
  if (!has(launches.zero_stages, layout.zero_stage)) return "lacks this ZeRO stage";
  if (layout.pp > 1 && !has(launches.pipeline_zero_stages, layout.zero_stage))
    return "has no pipeline at this ZeRO stage";
  if (layout.zero_stage > 0 && layout.shard_group != layout.replicas() &&
      !has(launches.hybrid_zero_stages, layout.zero_stage)) {
    return "shards over all replicas at this ZeRO stage";
  }
  if (layout.recompute == Recompute::selective &&
      !has(launches.selective_kinds, layout.selective_kind)) {
    return "lacks this kind of selective recomputation";
  }
  if (!has(launches.schedules, layout.schedule)) return "lacks this pipeline schedule";
  if (layout.virtual_stages > 1 && !launches.interleaves)
    return "does not interleave pipeline stages";
  if (layout.virtual_stages > 1 && layout.micro_batches() % layout.pp != 0) {
    return "interleaves only a multiple of pp micro-batches";
  }
  if (layout.cp > 1 && !has(launches.cp_comms, layout.cp_comm))
    return "lacks this kind of context parallelism";
  if (layout.cp > 1 && layout.seq_len % (2 * layout.cp) != 0)
    return "needs a length that 2 × cp divides";
  if (layout.tp > 1 && !has<Count>(launches.sequence_parallel, layout.sequence_parallel)) {
    return "does not have this setting of sequence parallelism";
  }
  if (layout.ep > 1 && !launches.expert_parallel) return "has no expert parallelism";
  if (model.kv_heads % layout.tp != 0) return "needs a tp that divides the key-value heads";
  return {};
}

}  // namespace flopcast
