// The software that serves a model, and how one replica of it is spread and set up.
#pragma once

#include <string>

#include "core/perf/attention.h"

namespace flopcast::serving {

/// How far an engine's kernels are from the best that are timed alone.
enum class KernelSet {
  tuned,     ///< The GPU maker's own.
  portable,  ///< FlashAttention or FlashInfer, and experts in Triton, in a compiled model.
  aiter,     ///< AMD's own.
  eager,     ///< Small kernels are not fused.
  ported,    ///< Attention and experts that were written for another GPU.
};
constexpr auto names(KernelSet) { return spelt("tuned", "portable", "aiter", "eager", "ported"); }

enum class HostLoop {
  overlapped,  ///< Python prepares a step while the GPU runs the one before.
  serial,      ///< Python and the GPU take turns.
  native,      ///< C++ launches the kernels.
};
constexpr auto names(HostLoop) { return spelt("overlapped", "serial", "native"); }

/// What the memory fraction is a bound on.
enum class FractionCovers {
  everything,         ///< Weights, activations and cache, out of all memory.
  weights_and_cache,  ///< Out of all memory.
  free_memory,        ///< The KV cache, out of what the rest leaves.
  measured,           ///< As `everything`, with CUDA graphs. A margin stays free, even at 1.
};
constexpr auto names(FractionCovers) {
  return spelt("everything", "weights_and_cache", "free_memory", "measured");
}

/// The Implementation of serving: one release of an engine, on one architecture.
struct Engine {
  std::string name;
  AttentionKernel attention = AttentionKernel::flash2;
  KernelSet kernels = KernelSet::tuned;
  HostLoop host = HostLoop::overlapped;
  bool groups_heads = true;      ///< Decoding reads a key once for all the heads that share it.
  bool mixes_prefill = true;     ///< Else decoding waits while there are prompts.
  bool reserves_output = false;  ///< Else the KV cache grows until a request must be preempted.
  Count graphed_tokens = 0;      ///< A step with prompts replays CUDA graphs up to so many tokens.
  bool plans_ahead = false;      ///< A step is planned as the one before it starts.
  bool fixed_batches = false;    ///< Takes any batch whole, whatever its limits.
  FractionCovers fraction_covers = FractionCovers::everything;
  Bytes least_margin;  ///< Where the fraction covers what is measured.
  /// With attention dp, every GPU gathers all tokens for its experts, in place of an all-to-all.
  bool gathers_tokens = false;
  // What CUDA graphs take for each sequence of a GPU, and with attention dp of its whole replica.
  Bytes graphs_per_sequence;
  Bytes graphs_per_gathered_sequence;
};

/// A replica has tp × pp GPUs.
struct ServingLayout {
  Count tp = 1;
  Count pp = 1;
  Count ep = 1;               ///< Divides tp; each expert is cut into tp / ep parts.
  bool attention_dp = false;  ///< Only experts are shared out, and each GPU has its own requests.
  DataType cache = DataType::bf16;
  double memory_fraction = 0.9;
  // With attention_dp, these two are each GPU's.
  Count max_batch = 1;
  Count max_batch_tokens = 1;
  bool chunked_prefill = true;

  Count gpus() const { return tp * pp; }
  /// The GPUs that share a GEMM, and the groups of those that have their own requests.
  Count dense_tp() const { return attention_dp ? 1 : tp; }
  Sharding sharding() const { return {dense_tp(), tp / ep, true}; }
  Count attention_ranks() const { return attention_dp ? tp : 1; }
};

}  // namespace flopcast::serving
