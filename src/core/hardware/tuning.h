// Every constant that is fitted to measurements. Each has a physical meaning and physical bounds,
// and a fit starts from the geometric middle of those bounds. The fitted values are in
// data/fitted/, which `make refit` writes.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>

#include "core/io/fields.h"

namespace flopcast {

/// Of one GPU architecture, pinned on timings of single operators.
struct KernelTuning {
  double launch_us, memory_efficiency, memory_ramp_mib, cache_speedup, matmul_efficiency,
      fp8_efficiency, fp8_block_efficiency, fp4_efficiency, throttle, throttle_ms,
      tile_startup_depth, tile_load_cost, quantised_load_cost, depth_step_ns, split_us,
      partial_wave_cost, roofline_sharpness, cast_us, block_cast_us, block_cast_efficiency,
      cast_efficiency;

  double attention_launch_us, attention_efficiency, flash2_speed, cudnn_speed, backward_efficiency,
      fp8_attention_speedup, softmax_depth, attention_startup_keys, trtllm_startup, attention_tail,
      attention_cache_speedup, cache_write_passes, decode_launch_us, decode_efficiency,
      decode_tile_us, trtllm_decode_launch, trtllm_decode_tile, unfused_passes,
      unfused_backward_passes;

  double expert_launch_us, expert_efficiency, expert_fp8_efficiency, expert_fp8_block_efficiency,
      expert_fp4_efficiency, expert_memory_efficiency, expert_tile_rows, expert_startup_depth,
      permute_passes;

  double collective_launch_us, link_efficiency, pair_efficiency, one_lap_efficiency, link_hop_us,
      fast_hop_us, fast_efficiency, switch_efficiency, switch_us, all_to_all_efficiency,
      all_to_all_peer_us, pair_hop_us, pair_fast_gb_per_s, one_way_speed, ramp_mib,
      network_efficiency, network_hop_us, network_ramp_us;
};

/// Of whole training runs: what single operators cannot show.
struct RunTuning {
  double sustained_matmul, sustained_matmul_power_bound, lasting_throttle, sustained_fp8,
      sustained_attention, sustained_experts, power_exponent, flash1_speed, unaligned_efficiency,
      pointwise_speed, accumulation_speed, sustained_fp4, sustained_flash2, rowwise_speed,
      sustained_grouped, expert_gemm_us, routing_spread;

  double host_kernel_us, host_collective_us, host_expert_layer_ms, host_expert_us,
      host_micro_batch_ms, host_step_ms, host_pipeline_peer_us, routing_stall, blocking_stall,
      blocking_link_speed, host_dispatch_ms, host_wrapped_kernel, host_loop_us, host_module_us;

  double link_speed, network_speed, network_latency, tensor_overlap, data_overlap, expert_overlap,
      pipeline_overlap, stragglers, fused_dispatch_efficiency;

  double network_bandwidth;

  double activation_size, workspace_gib, fragmentation, reserve_of_activations, reserve_of_working,
      context_gib, communicator_gib;
};

/// Of the published systems that run experts on a GPU.
struct SparseTuning {
  double operator_us, sequence_us, mask_passes, loop_us, loop_layer_ms, sparse_loop_us,
      library_layer_ms, library_expert_us, host_overlap, popular_experts, conversion_ms, fp32_speed,
      sparse_speed, capacity_rows, crowding, dispatch_passes;
  double runtime_gib, leftover_gib, stacked_leftover_gib, live_activations, dispatch_copies;
};

template <class Tuning>
struct Constant {
  std::string_view name;
  double Tuning::*member;
  Range bounds;
  std::string_view meaning;
};

template <class Tuning>
using Constants = std::span<const Constant<Tuning>>;

// Grouped by what they are fitted on.
Constants<KernelTuning> gemm_constants();
Constants<KernelTuning> attention_constants();
Constants<KernelTuning> expert_constants();
Constants<KernelTuning> collective_constants();
Constants<RunTuning> time_constants();
Constants<RunTuning> memory_constants();
/// Those for time, and those that only one cluster's own runs can move from 1.
Constants<RunTuning> cluster_time_constants();
Constants<RunTuning> cluster_memory_constants();
Constants<SparseTuning> sparse_time_constants();
Constants<SparseTuning> sparse_memory_constants();

template <class Tuning>
Constants<Tuning> all_constants();
template <>
Constants<KernelTuning> all_constants();
template <>
Constants<RunTuning> all_constants();
template <>
Constants<SparseTuning> all_constants();

/// What is known before any fit.
template <class Tuning>
Tuning unfitted() {
  Tuning tuning{};
  for (const auto& constant : all_constants<Tuning>()) {
    tuning.*constant.member = std::sqrt(constant.bounds.least * constant.bounds.most);
  }
  return tuning;
}

/// `tuning` with the values that `fields` names.
template <class Tuning>
Tuning read_tuning(const Fields& fields, Tuning tuning) {
  for (const auto& constant : all_constants<Tuning>()) {
    double& value = tuning.*constant.member;
    value = fields.number(constant.name, constant.bounds, value);
  }
  fields.refuse_unread();
  return tuning;
}

/// `tuning` times the factors that `fields` names, within the bounds.
template <class Tuning>
Tuning read_factors(const Fields& fields, Tuning tuning) {
  for (const auto& constant : all_constants<Tuning>()) {
    double& value = tuning.*constant.member;
    value = std::clamp(value * fields.number(constant.name, {1e-4, 1e4}, 1), constant.bounds.least,
                       constant.bounds.most);
  }
  fields.refuse_unread();
  return tuning;
}

/// To four digits, which is more than a fit can tell.
double rounded_constant(double value);

/// What read_factors() takes to make `after` of `before`, but for those within a thousandth of 1.
template <class Tuning>
Value factors_between(const Tuning& before, const Tuning& after) {
  Value factors = Value::Map();
  for (const auto& constant : all_constants<Tuning>()) {
    const double factor = after.*constant.member / before.*constant.member;
    if (std::abs(factor - 1) > 1e-3) factors.set(constant.name, rounded_constant(factor));
  }
  return factors;
}

template <class Tuning>
Value to_value(const Tuning& tuning, Constants<Tuning> constants = all_constants<Tuning>()) {
  Value values;
  for (const auto& constant : constants) {
    values.set(constant.name, rounded_constant(tuning.*constant.member));
  }
  return values;
}

}  // namespace flopcast
