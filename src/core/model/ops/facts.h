// What each operator says of itself. Sizes are for one token. Training and serving both take an
// operator's shard, its KV cache and the tp that it allows from its own file.
#pragma once

#include "core/base/numbers.h"
#include "core/base/units.h"

namespace flopcast {

/// What an operator is for. Rules about adapters, quantisation and recomputation go by this.
enum class Role {
  embedding,
  qkv,         ///< A projection that makes keys and values, and mostly queries too.
  projection,  ///< Any other that multiplies by a weight.
  router,      ///< Scores experts, and stays in 16 bits.
  mixer,       ///< Mixes tokens, without weights of its own: attention or a recurrence.
  experts,
  pointwise,
  head,
  traced,  ///< All that a block of a traced model does.
};

struct Counts {
  Count parameters = 0;                  ///< Tied weights once.
  Flops forward;                         ///< Of GEMMs, without masked attention.
  Count active_parameters = parameters;  ///< Those that one token passes through.
  // As DeepSpeed's profiler counts.
  double profiler_macs = forward.value / 2;  ///< With attention in full.
  double pointwise_flops = 0;
  double softmax_flops = 0;  ///< It does not see those inside fused attention.

  void add(const Counts& other, Count times = 1) {
    parameters += times * other.parameters;
    forward += times * other.forward;
    active_parameters += times * other.active_parameters;
    profiler_macs += times * other.profiler_macs;
    pointwise_flops += times * other.pointwise_flops;
    softmax_flops += times * other.softmax_flops;
  }
};

/// How a layer is divided among GPUs.
struct Sharding {
  Count tp = 1;
  Count expert_tp = 1;
  /// With fewer KV heads than GPUs, each GPU projects a whole head, as engines do. Trainers cut the
  /// weight evenly and gather its output.
  bool copies_kv_weights = false;
};

/// The numbers that serving keeps for one sequence: the KV cache, or a recurrent state.
struct Cache {
  double per_token = 0;
  double per_windowed_token = 0;  ///< Only the last `window` tokens keep these.
  Count window = 0;
  double state = 0;
};

/// Heads, which tensor parallelism shares out whole.
struct Heads {
  Count count;
  const char* what;
  bool may_be_copied = false;  ///< To several GPUs each, if there are more of those.

  bool allows(Count tp) const { return count % tp == 0 || (may_be_copied && tp % count == 0); }
};

}  // namespace flopcast
