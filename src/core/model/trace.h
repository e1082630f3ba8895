// A model that is known only by one traced training step: the kernels that each distinct block ran
// and the memory that it took. flopcast.trace writes the file, and docs/tracing.md describes it.
#pragma once

#include "core/io/fields.h"
#include "core/model/transformer.h"

namespace flopcast {

enum class Numerics { autocast, pure, fp32 };
constexpr auto names(Numerics) { return spelt("autocast", "pure", "fp32"); }

struct TracedGemm {
  double m, n, k, batch, calls;
  bool is_wide;     ///< In fp32.
  bool is_grouped;  ///< `batch` counts experts.
};

struct TracedAttention {
  Attention shape;
  double batch;
  Count queries, keys;
  double calls;
  bool is_backward;
};

struct TracedPass {
  std::vector<TracedGemm> gemms;
  std::vector<TracedAttention> attention;
  Bytes streamed;  ///< By all other kernels.
  double kernels = 0;
};

/// A block at one micro-batch.
struct Recording {
  Count micro_batch = 1;
  Numerics numerics = Numerics::autocast;
  TracedPass forward, recompute, backward;
  Bytes saved;
  Bytes output;   ///< The part of `saved` that recomputation cannot drop.
  Bytes working;  ///< The most that either pass takes beyond that.
  Bytes frozen;   ///< Its weights that are not trained.
  Bytes cached;   ///< By autocast, until the forward pass ends.
};

struct TracedBlock {
  Count trained = 0;  ///< Parameters, like the next two.
  Count largest_module = 0;
  Count tied = 0;
  Count tensors = 0;
  Flops both_passes;  ///< For one sequence.
  std::vector<Recording> recordings;

  /// Null if it was not traced so.
  const Recording* find(Count micro_batch, Numerics numerics) const;
};

struct Trace {
  Workload workload;
  Count seq_len = 0;
  Numerics numerics = Numerics::autocast;  ///< Of the model as it was given.
  bool is_checkpointed = false;            ///< Likewise.
  std::vector<Count> micro_batches;        ///< In ascending order.
};

bool is_trace(const Fields& file);
Transformer read_trace(const Fields& file, Warnings& warnings);

}  // namespace flopcast
