#include "core/perf/attention.h"

#include <algorithm>
#include <cmath>

namespace flopcast {
namespace {

constexpr double kQueryTile = 128;
constexpr double kUsualHeadDim = 128;
// With more query heads to a key-value head, TensorRT-LLM decodes each by itself.
constexpr Count kLargestTrtllmGroup = 32;
// The backward pass redoes the scores and takes four gradients: five GEMMs against two.
constexpr double kBackwardWork = 2.5;

bool has_trtllm_kernels(const AttentionCall& call) {
  return is_among(call.kernel, AttentionKernel::trtllm, AttentionKernel::flashinfer);
}

Bytes operand_bytes(const AttentionCall& call) {
  const double heads = call.queries * call.shape.heads + call.keys * call.shape.kv_heads;
  return call.batch * heads * (call.shape.qk_dim + call.shape.v_dim) *
         size_of(unquantised(call.precision));
}

FlopRate forward_rate(const AttentionCall& call, const Gpu& gpu) {
  const KernelTuning& tuning = gpu.kernels;
  double efficiency = tuning.attention_efficiency;
  if (is_among(call.kernel, AttentionKernel::unfused, AttentionKernel::flash1,
               AttentionKernel::flash2))
    efficiency *= tuning.flash2_speed;
  if (call.kernel == AttentionKernel::cudnn) efficiency *= tuning.cudnn_speed;
  // The softmax costs the same however wide the head is.
  const auto useful = [&](double depth) { return depth / (depth + tuning.softmax_depth); };
  // The first flash kernels lost that gain again to their shared memory.
  if (call.kernel != AttentionKernel::flash1)
    efficiency *= useful(call.shape.qk_dim + call.shape.v_dim) / useful(2 * kUsualHeadDim);
  const double speedup = is_quantised(call.precision) ? tuning.fp8_attention_speedup : 1;
  return gpu.peak[unquantised(call.precision)] * std::min(efficiency, 1.0) * speedup;
}

// Each compute unit takes a tile of queries through the keys that it sees.
Seconds tiled_time(const AttentionCall& call, const Gpu& gpu) {
  const KernelTuning& tuning = gpu.kernels;
  const Attention& shape = call.shape;
  // FlashAttention-3 fills a tile with the queries of all the heads that share keys.
  const double packed =
      call.kernel == AttentionKernel::flash3 ? 1.0 * shape.heads / shape.kv_heads : 1;
  const double rows = call.queries * packed <= kQueryTile / 2 ? kQueryTile / 2 : kQueryTile;
  const double tiles = call.batch * shape.heads / packed * std::ceil(call.queries * packed / rows);
  const double most_keys = shape.keys_seen(call.keys, false);
  const double mean_keys = std::min(most_keys, shape.keys_seen(call.keys, shape.causal) + rows / 2);
  const double startup =
      tuning.attention_startup_keys * (has_trtllm_kernels(call) ? tuning.trtllm_startup : 1);
  const FlopRate rate = forward_rate(call, gpu) / gpu.compute_units;
  const auto tile_time = [&](double keys) {
    return Flops(2 * rows * (keys * (shape.qk_dim + shape.v_dim) + startup * 2 * kUsualHeadDim)) /
           rate;
  };
  const Seconds shared_out = tile_time(mean_keys) * tiles / gpu.compute_units;
  const Seconds longest = tile_time(most_keys);
  return std::max(shared_out + tuning.attention_tail * longest, longest);
}

Seconds memory_time(const AttentionCall& call, double passes, const Gpu& gpu) {
  const Bytes operands = operand_bytes(call);
  return stream_time(passes * operands, 0, gpu) *
         (call.repeated ? cache_relief(operands, gpu.kernels.attention_cache_speedup, gpu) : 1);
}

KernelCost unfused_cost(const AttentionCall& call, double work, double passes, const Gpu& gpu) {
  const DataType precision = unquantised(call.precision);
  const double heads = call.batch * call.shape.heads;
  const double queries = call.queries;
  const double keys = call.keys;
  const Bytes scores = heads * queries * keys * size_of(precision);
  const KernelCost gemms =
      gemm_cost({queries, keys, 1.0 * call.shape.qk_dim, precision, heads}, gpu) +
      gemm_cost({queries, 1.0 * call.shape.v_dim, keys, precision, heads}, gpu);
  return work * gemms + stream_cost(passes * scores, passes / 2, gpu);
}

// Each query has keys of its own, so a tile of a sparse kernel holds the heads of one query.
AttentionCall as_sparse_kernels_run(AttentionCall call) {
  constexpr Count kFewestRows = 64;
  Attention& shape = call.shape;
  if (shape.top_k == 0 || !shape.is_mla) return call;
  shape.heads = std::max(shape.heads, kFewestRows);
  shape.kv_heads = 1;
  shape.qk_dim = shape.v_dim = shape.cached_per_token;
  return call;
}

KernelCost fused_cost(const AttentionCall& given, double work, double efficiency, double passes,
                      const Gpu& gpu) {
  const AttentionCall call = as_sparse_kernels_run(given);
  const Attention& shape = call.shape;
  const Flops flops = call.batch * call.queries * shape.heads * (shape.qk_dim + shape.v_dim) *
                      shape.keys_seen(call.keys, shape.causal) * Flops(2);
  return kernel_cost(work * flops, passes * operand_bytes(call),
                     throttled(work / efficiency * tiled_time(call, gpu), call.repeated, gpu),
                     memory_time(call, passes, gpu), gpu.kernels.attention_launch_us * kMicrosecond,
                     gpu);
}

}  // namespace

KernelCost attention_forward_cost(const AttentionCall& call, const Gpu& gpu) {
  if (call.kernel == AttentionKernel::unfused)
    return unfused_cost(call, 1, gpu.kernels.unfused_passes, gpu);
  return fused_cost(call, 1, 1, 1, gpu);
}

KernelCost attention_backward_cost(const AttentionCall& call, const Gpu& gpu) {
  if (call.kernel == AttentionKernel::unfused)
    return unfused_cost(call, 2, gpu.kernels.unfused_backward_passes, gpu);
  // It reads the operands and the output's gradient, and sums the queries' gradient in fp32.
  return fused_cost(call, kBackwardWork, gpu.kernels.backward_efficiency, 4, gpu);
}

KernelCost attention_decode_cost(const AttentionCall& call, const Gpu& gpu) {
  const KernelTuning& tuning = gpu.kernels;
  const Attention& shape = call.shape;
  const bool is_trtllm = has_trtllm_kernels(call);
  const bool ungrouped =
      call.kernel == AttentionKernel::trtllm && shape.heads > kLargestTrtllmGroup * shape.kv_heads;
  const double per_head =
      call.batch * shape.keys_seen(call.keys, false) * (shape.qk_dim + shape.v_dim);
  const Bytes cache = shape.kv_heads * per_head * size_of(call.precision);
  const Bytes read = ungrouped ? shape.heads * per_head * size_of(call.precision) : cache;
  const Seconds reading =
      with_ramp(read, tuning.memory_ramp_mib * kMiB) /
      (gpu.memory_bandwidth * tuning.decode_efficiency) *
      (call.repeated ? cache_relief(cache, gpu.kernels.attention_cache_speedup, gpu) : 1);
  const double tiles = call.batch * (ungrouped ? shape.heads : shape.kv_heads) / gpu.compute_units;
  const Seconds starting =
      tiles * tuning.decode_tile_us * (is_trtllm ? tuning.trtllm_decode_tile : 1) * kMicrosecond;
  const Flops flops(2 * shape.heads * per_head);
  const double launch_us = tuning.decode_launch_us * (is_trtllm ? tuning.trtllm_decode_launch : 1);
  return kernel_cost(flops, read, starting + flops / forward_rate(call, gpu), reading,
                     launch_us * kMicrosecond, gpu);
}

KernelCost indexer_cost(const Indexer& indexer, const AttentionCall& of_attention, const Gpu& gpu) {
  AttentionCall call = of_attention;
  call.shape = indexer.scores();
  if (call.kernel == AttentionKernel::unfused) call.kernel = AttentionKernel::flash2;
  // The heads' sum is written in fp32, and a second kernel reads it for the largest.
  const double scores = call.batch * call.queries * call.shape.keys_seen(call.keys, true);
  return attention_forward_cost(call, gpu) + stream_cost(2 * scores * Bytes(4), 1, gpu);
}

double recurrence_kernels(const Recurrence& scan) {
  return scan.is_delta_rule() ? 6 : (scan.update == Update::decay ? 5 : 1);
}

KernelCost recurrence_cost(const Recurrence& scan, double tokens, DataType type, const Gpu& gpu,
                           double calls) {
  // Each number of Mamba's state takes an exponential, at an eighth of the rate of a multiply-add,
  // and seven of those to scan and to read.
  constexpr double kScanSlots = 2 * (8 + 7);
  const double state = scan.cache().state;
  const bool is_scan = scan.update == Update::scan;
  const Flops flops =
      is_scan ? Flops(kScanSlots * tokens * state) : scan.counts(1).forward * tokens;
  const FlopRate rate =
      is_scan ? gpu.peak[DataType::fp32]
              : gpu.peak[type] * gpu.kernels.attention_efficiency * gpu.kernels.flash2_speed;
  // The operands pass through two kernels. Each chunk's state is written for a later kernel to
  // read, and in Mamba-2 a third kernel passes it on between them.
  const double state_passes = scan.update == Update::decay ? 2 * 2 + 2 : 2;
  const Bytes moved = tokens *
                      ((is_scan ? 1 : 2) * scan.operands() + state_passes * state / scan.chunk()) *
                      size_of(type);
  return kernel_cost(flops, moved, flops / rate,
                     stream_time(moved, recurrence_kernels(scan) * calls, gpu), {}, gpu);
}

Seconds cache_write_time(const AttentionCall& call, const Gpu& gpu) {
  return gpu.kernels.launch_us * kMicrosecond +
         memory_time(call, gpu.kernels.cache_write_passes, gpu);
}

}  // namespace flopcast
