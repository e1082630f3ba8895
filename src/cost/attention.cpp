#include "cost/attention.h"

#include <algorithm>
#include <cmath>

#include "cost/operators.h"
#include "workload/counts.h"

namespace flopcast {
namespace {

constexpr double kQueryTile = 128;
// The backward pass redoes the scores and takes four gradients: five products against two.
constexpr double kBackwardWork = 2.5;

Bytes operand_bytes(const AttentionCall& call) {
  const double heads = call.queries * call.shape.heads + call.keys * call.shape.kv_heads;
  return call.batch * heads * (call.shape.qk_dim + call.shape.v_dim) *
         size_of(unquantised(call.precision));
}

FlopRate forward_rate(const AttentionCall& call, const Gpu& gpu) {
  const KernelTuning& tuning = gpu.kernels;
  const double efficiency = call.kernel == AttentionKernel::native ? tuning.attention_efficiency
                                                                   : tuning.flash2_efficiency;
  const double speedup = is_quantised(call.precision) ? tuning.fp8_attention_speedup : 1;
  return gpu.peak[unquantised(call.precision)] * efficiency * speedup;
}

// Each compute unit takes a tile of queries through the keys that it sees.
Seconds tiled_time(const AttentionCall& call, const Gpu& gpu) {
  const KernelTuning& tuning = gpu.kernels;
  const Attention& shape = call.shape;
  const double tiles = call.batch * shape.heads * std::ceil(call.queries / kQueryTile);
  const double most_keys = visible_keys(call.keys, false, shape.window);
  const double mean_keys =
      std::min(most_keys, visible_keys(call.keys, shape.causal, shape.window) + kQueryTile / 2);
  const auto tile_time = [&](double keys) {
    const double depth = shape.qk_dim + shape.v_dim + tuning.softmax_depth;
    const Flops work(2 * kQueryTile * (keys + tuning.attention_startup_keys) * depth);
    return work / (forward_rate(call, gpu) / gpu.compute_units);
  };
  const Seconds shared_out = tile_time(mean_keys) * tiles / gpu.compute_units;
  const Seconds longest = tile_time(most_keys);
  return std::max(shared_out + tuning.attention_tail * longest, longest);
}

Seconds unfused_time(const AttentionCall& call, const Gpu& gpu) {
  const Precision precision = unquantised(call.precision);
  const double heads = call.batch * call.shape.heads;
  const double queries = call.queries;
  const double keys = call.keys;
  const Bytes scores = heads * queries * keys * size_of(precision);
  return gemm_time({queries, keys, 1.0 * call.shape.qk_dim, precision, heads}, gpu) +
         gemm_time({queries, 1.0 * call.shape.v_dim, keys, precision, heads}, gpu) +
         stream_time(gpu.kernels.unfused_passes * scores, gpu.kernels.unfused_passes / 2, gpu);
}

Seconds fused_time(const AttentionCall& call, double work, double passes, const Gpu& gpu) {
  return gpu.kernels.attention_launch_us * kMicrosecond +
         roofline(throttled(work * tiled_time(call, gpu), gpu),
                  stream_time(passes * operand_bytes(call), 0, gpu), gpu);
}

}  // namespace

Seconds attention_forward_time(const AttentionCall& call, const Gpu& gpu) {
  if (call.kernel == AttentionKernel::unfused) return unfused_time(call, gpu);
  return fused_time(call, 1, 1, gpu);
}

Seconds attention_backward_time(const AttentionCall& call, const Gpu& gpu) {
  if (call.kernel == AttentionKernel::unfused) return unfused_time(call, gpu);
  const double speed = call.kernel == AttentionKernel::native
                           ? gpu.kernels.backward_efficiency
                           : gpu.kernels.flash2_backward_efficiency;
  // It reads the operands and the output's gradient, and sums the queries' gradient in fp32.
  return fused_time(call, kBackwardWork / speed, 4, gpu);
}

Seconds attention_decode_time(const AttentionCall& call, const Gpu& gpu) {
  const KernelTuning& tuning = gpu.kernels;
  const Attention& shape = call.shape;
  const double groups = call.batch * shape.kv_heads;
  const double numbers =
      groups * visible_keys(call.keys, false, shape.window) * (shape.qk_dim + shape.v_dim);
  const Seconds reading =
      numbers * size_of(call.precision) / (gpu.memory_bandwidth * tuning.decode_efficiency);
  const Seconds starting = tuning.decode_tile_us * kMicrosecond * groups / gpu.compute_units;
  const Seconds arithmetic = Flops(2 * numbers * shape.heads / shape.kv_heads) /
                             (gpu.peak[unquantised(call.precision)] * tuning.flash2_efficiency);
  return tuning.decode_launch_us * kMicrosecond + roofline(starting + arithmetic, reading, gpu);
}

Seconds cache_write_time(const AttentionCall& call, const Gpu& gpu) {
  return stream_time(gpu.kernels.cache_write_passes * operand_bytes(call), 1, gpu);
}

}  // namespace flopcast
