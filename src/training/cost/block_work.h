// What one GPU does and keeps for one block and one micro-batch. This is the costly part of an
// estimate. It depends on no RunTuning, and of the layout's degrees only on those inside a layer,
// so one BlockWork serves many layouts in a search and every step of a fit.
#pragma once

#include <vector>

#include "core/perf/collectives.h"
#include "training/cost/implementation.h"
#include "training/cost/layout.h"

namespace flopcast {

/// Kernels, by how their speed in a run relates to their speed when timed alone.
enum class Kernel { matmul, fp8_matmul, expert_matmul, attention, unaligned, pointwise };
constexpr auto names(Kernel) {
  return spelt("matmul", "fp8_matmul", "expert_matmul", "attention", "unaligned", "pointwise");
}

/// The groups that exchange activations inside a layer.
enum class Axis { tensor, context, expert, expert_tensor };
constexpr auto names(Axis) { return spelt("tensor", "context", "expert", "expert_tensor"); }

struct Exchange {
  Axis axis = Axis::tensor;
  Collective collective = Collective::all_reduce;
  Bytes size;
  Seconds cover;  ///< The compute that runs beside it.
  double times = 1;
};

struct Pass {
  PerName<Kernel, Seconds> kernels;
  double launches = 0;
  double bare_launches = 0;  ///< Those of them that no Python of the framework's wraps.
  double routings = 0;       ///< Expert layers whose tokens the host sorts and sends.
  double experts = 0;        ///< Those on this GPU, summed over these layers.
  double expert_gemms = 0;
  std::vector<Exchange> exchanges;

  void run(Kernel kernel, Seconds time, double count = 1) {
    kernels[kernel] += time;
    launches += count;
  }
  void add(const Pass& other, double times = 1);
};

/// The parameters on one GPU, before data parallelism shards them.
struct Parameters {
  double dense = 0;
  double expert = 0;

  double total() const { return dense + expert; }
  void add(const Parameters& other, double times = 1) {
    dense += times * other.dense;
    expert += times * other.expert;
  }
};

/// Of one operator, or of a block of them.
struct BlockWork {
  Pass forward;
  Pass recompute;
  Pass backward;
  Seconds weight_gradients;  ///< The part of `backward` that a zero-bubble schedule defers.

  Parameters parameters;       ///< Those that are trained.
  Parameters frozen;           ///< The others, as so many numbers of the weights' type.
  double tied_parameters = 0;  ///< The embedding's, which a last pipeline stage must hold too.
  double tensors = 0;          ///< How many the parameters make up.
  double largest_module = 0;   ///< The most that one module of the model's code holds.
  double persistent = 0;       ///< Those in tensors that are too small for ZeRO-3 to release.
  double large_tensors = 0;    ///< How many the others make up.
  bool has_backward = true;
  double unevenness = 0;    ///< The fullest GPU's excess of tokens, in deviations of one expert's.
  Seconds orthogonalising;  ///< Muon's iterations on all its matrices.

  Bytes saved;         ///< For the backward pass.
  Bytes saved_inputs;  ///< The part of it that only the experts' weight gradients need.
  Bytes saved_whole;   ///< The same, without recomputation.
  Bytes rebuilt;       ///< By recomputation, while the block's backward pass runs.
  Bytes cached;  ///< Autocast's copies of weights, which outlive a layer that does not save them.
  Bytes gradients;       ///< The most that one operator's backward pass reads and writes.
  Bytes largest_weight;  ///< Its gradient stands by itself before it is added to the sum.
  Bytes logits;          ///< At their peak, beyond what is saved.

  double weights() const { return parameters.total() + frozen.total(); }
};

/// What pricing depends on.
struct Setting {
  const EffectiveLayout& layout;
  const Implementation& software;
  const Gpu& gpu;
  const Fabric& fabric;
};

/// Without recomputation.
BlockWork operator_work(const Operator& op, const Setting& setting);

/// That with which one GPU runs a stem for a micro-batch.
EffectiveLayout layout_of(const Stem& stem, EffectiveLayout layout);

/// One for each of the workload's blocks.
std::vector<BlockWork> block_work(const Workload& workload, const Setting& setting);

/// The activations and gradients of activations that a GPU sends in a step, on average over the
/// stages: all its communication but that of data parallelism.
Bytes activation_communication(const Workload& workload, const Setting& setting);

}  // namespace flopcast
