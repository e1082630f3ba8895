// The time of attention, without its projections.
#pragma once

#include "core/model/workload.h"
#include "core/perf/kernels.h"

namespace flopcast {

enum class AttentionKernel {
  unfused,  ///< Plain PyTorch, with the scores in memory.
  flash1,   ///< Priced as flash2 here; RunTuning::flash1_speed does the rest.
  flash2,
  flash3,
  cudnn,
  trtllm,
  flashinfer,  ///< With TensorRT-LLM's kernels, but not its choice among them.
};
constexpr auto names(AttentionKernel) {
  return spelt("unfused", "flash1", "flash2", "flash3", "cudnn", "trtllm", "flashinfer");
}

/// Whether the GPU is newer than FlashAttention-2, which then leaves much of it idle.
inline bool outruns_flash2(const Gpu& gpu) { return gpu.kernels.flash2_speed < 0.8; }

struct AttentionCall {
  Attention shape;  ///< The heads on this GPU.
  double batch = 1;
  Count queries = 1;  ///< Of each sequence.
  Count keys = 1;
  AttentionKernel kernel = AttentionKernel::cudnn;
  DataType precision = DataType::bf16;
  bool repeated = false;  ///< Runs again and again on the same operands, as in a benchmark.
};

KernelCost attention_forward_cost(const AttentionCall& call, const Gpu& gpu);
KernelCost attention_backward_cost(const AttentionCall& call, const Gpu& gpu);

/// One new token for each sequence, against a cache in `call.precision`.
KernelCost attention_decode_cost(const AttentionCall& call, const Gpu& gpu);

/// Rotating q, k and v and storing them, for engines that count it as part of attention.
Seconds cache_write_time(const AttentionCall& call, const Gpu& gpu);

/// Scoring and choosing the keys for a call of sparse attention.
KernelCost indexer_cost(const Indexer& indexer, const AttentionCall& of_attention, const Gpu& gpu);

/// Of the forward pass.
double recurrence_kernels(const Recurrence& scan);
KernelCost recurrence_cost(const Recurrence& scan, double tokens, DataType type, const Gpu& gpu,
                           double calls = 1);

}  // namespace flopcast
