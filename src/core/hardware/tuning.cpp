#include "core/hardware/tuning.h"

#include <fmt/core.h>
#include <vector>

namespace flopcast {
namespace {

// clang-format off
#define CONSTANT(name, least, most, meaning) {#name, &KernelTuning::name, {least, most}, meaning}

constexpr Constant<KernelTuning> kGemm[] = {
  CONSTANT(launch_us, 0.5, 10, "GPU time of a kernel that does nothing"),
  CONSTANT(memory_efficiency, 0.5, 1, "share of peak memory bandwidth that a GEMM reaches"),
  CONSTANT(memory_ramp_mib, 0.01, 16,
           "traffic at which filling the memory pipeline doubles the time"),
  CONSTANT(cache_speedup, 1, 8, "bandwidth of the last-level cache over that of memory"),
  CONSTANT(matmul_efficiency, 0.4, 1, "share of the 16-bit peak in a tile's main loop"),
  CONSTANT(fp8_efficiency, 0.4, 1, "share of the fp8 peak in a tile's main loop"),
  CONSTANT(fp8_block_efficiency, 0.3, 1, "share of the fp8 peak in a main loop with block scales"),
  CONSTANT(fp4_efficiency, 0.3, 1, "share of the fp4 peak in a tile's main loop"),
  CONSTANT(throttle, 0.01, 0.7, "slowdown once the power limit has lowered the clock"),
  CONSTANT(throttle_ms, 0.1, 20,
           "length of a kernel that meets half of the power limit's slowdown"),
  CONSTANT(tile_startup_depth, 8, 1024, "a tile's prologue and epilogue, in steps along k"),
  CONSTANT(tile_load_cost, 4, 256, "cost of loading an operand, in multiply-adds"),
  CONSTANT(quantised_load_cost, 0.5, 6, "cost of loading an operand in fp8 or fp4 over that in 16 bits, in multiply-adds"),
  CONSTANT(depth_step_ns, 0.1, 10, "least time of one step along k, which waits on memory"),
  CONSTANT(split_us, 0.2, 8, "cost of summing the parts of a split GEMM"),
  CONSTANT(partial_wave_cost, 0.1, 1, "share of a partly filled wave's idle time that is lost"),
  CONSTANT(roofline_sharpness, 1, 8, "exponent that joins arithmetic and memory time"),
  CONSTANT(cast_us, 1, 20, "fixed cost of scaling a whole tensor to fp8"),
  CONSTANT(block_cast_us, 0.5, 20, "fixed cost of a cast with block scales"),
  CONSTANT(block_cast_efficiency, 0.2, 1, "share of peak memory bandwidth that a cast with block scales reaches"),
  CONSTANT(cast_efficiency, 0.2, 1, "share of peak memory bandwidth that a cast reaches"),
};

constexpr Constant<KernelTuning> kAttention[] = {
  CONSTANT(attention_launch_us, 2, 30, "fixed cost of attention over a sequence"),
  CONSTANT(attention_efficiency, 0.25, 0.9,
           "share of peak of a kernel made for this architecture, with heads of 128"),
  CONSTANT(flash2_speed, 0.25, 1.2,
           "rate of FlashAttention-2 over that of a kernel made for the architecture"),
  CONSTANT(cudnn_speed, 0.7, 1.4,
           "rate of cuDNN's attention over that of a kernel made for the architecture"),
  CONSTANT(backward_efficiency, 0.5, 1.2, "rate of the backward pass over that of the forward"),
  CONSTANT(fp8_attention_speedup, 1, 2, "rate in fp8 over that in 16 bits"),
  CONSTANT(softmax_depth, 4, 256, "cost of the softmax of one score, in multiply-adds"),
  CONSTANT(attention_startup_keys, 32, 2048, "a tile's prologue and epilogue, in keys"),
  CONSTANT(trtllm_startup, 0.1, 10, "a tile's prologue in TensorRT-LLM over that in other kernels"),
  CONSTANT(attention_tail, 0.05, 1, "share of the longest tile that runs after the others end"),
  CONSTANT(attention_cache_speedup, 1, 8,
           "bandwidth of the last-level cache over that of memory, in attention"),
  CONSTANT(cache_write_passes, 0.2, 6, "passes over q, k and v to rotate and cache them"),
  CONSTANT(decode_launch_us, 2, 30, "fixed cost of attention for one new token"),
  CONSTANT(decode_efficiency, 0.5, 1, "share of peak memory bandwidth in reading the cache"),
  CONSTANT(decode_tile_us, 0.1, 10, "fixed cost of one sequence's head on one compute unit"),
  CONSTANT(trtllm_decode_launch, 0.4, 2.5,
           "TensorRT-LLM's fixed cost of decoding, over the others'"),
  CONSTANT(trtllm_decode_tile, 0.1, 10, "TensorRT-LLM's fixed cost of a head, over the others'"),
  CONSTANT(unfused_passes, 8, 64, "passes over the scores in attention written in plain PyTorch"),
  CONSTANT(unfused_backward_passes, 8, 64,
           "passes over the scores in plain PyTorch's backward pass"),
};

constexpr Constant<KernelTuning> kExperts[] = {
  CONSTANT(expert_launch_us, 5, 80, "fixed cost of routing, sorting and the grouped GEMMs"),
  CONSTANT(expert_efficiency, 0.3, 1, "share of the 16-bit peak in a grouped GEMM"),
  CONSTANT(expert_fp8_efficiency, 0.2, 1, "share of the fp8 peak in a grouped GEMM"),
  CONSTANT(expert_fp8_block_efficiency, 0.2, 1,
           "share of the fp8 peak in a grouped GEMM with block scales"),
  CONSTANT(expert_fp4_efficiency, 0.2, 1, "share of the fp4 peak in a grouped GEMM"),
  CONSTANT(expert_memory_efficiency, 0.4, 1, "share of peak bandwidth in reading experts"),
  CONSTANT(expert_tile_rows, 16, 256, "rows to which each expert's tokens are padded"),
  CONSTANT(expert_startup_depth, 16, 2048, "a tile's prologue and epilogue, in steps along k"),
  CONSTANT(permute_passes, 0.2, 8, "passes over the routed tokens to gather and combine them"),
};

constexpr Constant<KernelTuning> kCollectives[] = {
  CONSTANT(collective_launch_us, 2, 40, "fixed cost of a collective"),
  CONSTANT(link_efficiency, 0.4, 1, "share of the GPU link's bandwidth that a ring reaches"),
  CONSTANT(pair_efficiency, 0.4, 1, "speed of a collective of two ranks over one of more"),
  CONSTANT(one_lap_efficiency, 0.7, 1.1,
           "speed of an all-gather or reduce-scatter over an all-reduce's"),
  CONSTANT(link_hop_us, 0.5, 20, "one step of a ring, in NCCL's protocol for large messages"),
  CONSTANT(fast_hop_us, 0.1, 4, "one step of a ring, in NCCL's low-latency protocol"),
  CONSTANT(fast_efficiency, 0.1, 0.95,
           "share of the bandwidth that the low-latency protocol reaches"),
  CONSTANT(switch_efficiency, 0.3, 1,
           "share of the link's bandwidth in an all-reduce that the switch sums"),
  CONSTANT(switch_us, 2, 100, "fixed cost of an all-reduce that the switch sums"),
  CONSTANT(all_to_all_efficiency, 0.4, 1, "share of the link's bandwidth between pairs"),
  CONSTANT(all_to_all_peer_us, 0.05, 5, "fixed cost of each peer of an all-to-all"),
  CONSTANT(pair_hop_us, 1, 20, "fixed cost of a large message between two GPUs"),
  CONSTANT(pair_fast_gb_per_s, 1, 100, "bandwidth to one peer in the low-latency protocol"),
  CONSTANT(one_way_speed, 0.7, 1.6, "speed of a single send over that of an all-to-all"),
  CONSTANT(ramp_mib, 0.01, 16, "message at which filling the pipeline doubles the time"),
  CONSTANT(network_efficiency, 0.4, 1, "share of the network's bandwidth that NCCL reaches"),
  CONSTANT(network_hop_us, 2, 60, "one step of a ring or tree between nodes"),
  CONSTANT(network_ramp_us, 10, 2000,
           "time that a transfer between nodes takes to reach full speed"),
};

#undef CONSTANT
#define CONSTANT(name, least, most, meaning) {#name, &RunTuning::name, {least, most}, meaning}

constexpr Constant<RunTuning> kTime[] = {
  CONSTANT(sustained_matmul, 0.75, 1.15, "rate of GEMMs in a run over their rate timed alone"),
  CONSTANT(sustained_matmul_power_bound, 0.75, 1.25,
           "rate of GEMMs in a run over their rate alone, on GPUs bound by power"),
  CONSTANT(lasting_throttle, 0.25, 1,
           "share of the slowdown of back-to-back GEMMs that remains among lighter kernels"),
  CONSTANT(sustained_fp8, 0.75, 1.3, "further factor on the rate of fp8 GEMMs in a run"),
  CONSTANT(sustained_fp4, 1, 2.2, "further factor on the rate of fp4 GEMMs in a run"),
  CONSTANT(rowwise_speed, 0.7, 1, "rate of fp8 GEMMs with a scale for each row, over one a tensor"),
  CONSTANT(sustained_attention, 0.6, 1.2, "rate of attention in a run over its rate timed alone"),
  CONSTANT(sustained_flash2, 0.6, 1.1, "further factor on FlashAttention-2 on GPUs newer than it"),
  CONSTANT(sustained_experts, 0.5, 1.15,
           "rate of experts' GEMMs on several streams, over that of dense ones"),
  CONSTANT(sustained_grouped, 0.5, 1, "rate of experts' GEMMs in one grouped kernel, over that of dense ones"),
  CONSTANT(expert_gemm_us, 0.5, 20, "start and tail of each expert's GEMM in a group"),
  CONSTANT(routing_spread, 0.05, 0.8, "deviation of an expert's tokens over their mean, under a learned router"),
  CONSTANT(power_exponent, 0.25, 1, "how the clock follows a lowered power limit"),
  CONSTANT(flash1_speed, 0.4, 0.77, "rate of the first flash kernels over FlashAttention-2's"),
  CONSTANT(unaligned_efficiency, 0.25, 1,
           "share of the fp32 peak where tensor cores cannot be used"),
  CONSTANT(pointwise_speed, 0.4, 1.1, "bandwidth of pointwise kernels over that of GEMMs"),
  CONSTANT(accumulation_speed, 0.25, 1.1,
           "bandwidth of each micro-batch's passes over the parameters, over that of GEMMs"),
  CONSTANT(host_kernel_us, 5, 80, "host time to launch a kernel from PyTorch"),
  CONSTANT(host_wrapped_kernel, 1, 16, "host time of a kernel behind Megatron's Python, over one of PyTorch's"),
  CONSTANT(host_collective_us, 50, 800, "host time of a collective inside a layer"),
  CONSTANT(host_expert_layer_ms, 1, 20, "host time to route and sort in one layer"),
  CONSTANT(host_dispatch_ms, 0.3, 8, "host time to dispatch in one layer, which no graph of it holds"),
  CONSTANT(host_expert_us, 20, 1000,
           "host time to launch the GEMMs of each expert on a GPU, in one layer"),
  CONSTANT(host_loop_us, 100, 3000, "idle time for each expert and pass in a Python loop"),
  CONSTANT(host_module_us, 100, 800, "host time of ZeRO-3's hooks, for each tensor and pass"),
  CONSTANT(host_micro_batch_ms, 0.1, 20, "idle time between micro-batches: data, loss, schedule"),
  CONSTANT(host_step_ms, 1, 100, "idle time between steps: gradient norm, logging"),
  CONSTANT(host_pipeline_peer_us, 10, 5000,
           "host time per layer and tensor-parallel rank where an unbatched pipeline spans nodes"),
  CONSTANT(routing_stall, 0.05, 1, "share of host time laid bare by waiting for token counts"),
  CONSTANT(blocking_stall, 0.1, 3,
           "share of host time laid bare where the software waits for the GPU"),
  CONSTANT(blocking_link_speed, 0.25, 1,
           "speed of collectives where the software waits for the GPU"),
  CONSTANT(link_speed, 0.5, 1.1,
           "speed of collectives on GPU links in a run over their speed timed alone"),
  CONSTANT(network_speed, 0.5, 1,
           "speed of collectives between nodes in a run over their speed timed alone"),
  CONSTANT(network_latency, 0.5, 8, "latency between nodes in a run over that timed alone"),
  CONSTANT(tensor_overlap, 0.3, 1,
           "share of an overlapped tensor- or context-parallel transfer that is hidden"),
  CONSTANT(data_overlap, 0.4, 1,
           "share of an overlapped transfer of weights or gradients that is hidden"),
  CONSTANT(expert_overlap, 0.3, 1,
           "share of an overlapped transfer of routed tokens that is hidden"),
  CONSTANT(pipeline_overlap, 0.2, 1,
           "share of an overlapped transfer between stages that is hidden"),
  CONSTANT(fused_dispatch_efficiency, 0.5, 1,
           "share of the links' and the network's bandwidth that DeepEP and HybridEP reach"),
  CONSTANT(stragglers, 0.001, 0.03,
           "slowdown from waiting for the slowest GPU, per doubling of their number"),
};

constexpr Constant<RunTuning> kCluster[] = {
  CONSTANT(network_bandwidth, 0.125, 8,
           "the network's real bandwidth over the one that is stated or assumed"),
};

constexpr Constant<RunTuning> kClusterMemory[] = {
  CONSTANT(activation_size, 0.5, 2, "the activations that the user's code saves, over those counted"),
};

constexpr Constant<RunTuning> kMemory[] = {
  CONSTANT(workspace_gib, 0.05, 2, "workspaces of Transformer Engine's and DeepSpeed's kernels"),
  CONSTANT(fragmentation, 0.02, 0.2,
           "share of all allocations lost between blocks, which a full allocator cannot give back"),
  CONSTANT(reserve_of_activations, 0.01, 0.5,
           "share of the activations that the allocator holds unused"),
  CONSTANT(reserve_of_working, 0.02, 1.5,
           "share of logits and other short-lived tensors that the allocator holds unused"),
  CONSTANT(context_gib, 0.3, 2, "the CUDA context and loaded kernels"),
  CONSTANT(communicator_gib, 0.1, 1.5, "NCCL's buffers for each parallel dimension"),
};

#undef CONSTANT
#define CONSTANT(name, least, most, meaning) {#name, &SparseTuning::name, {least, most}, meaning}

constexpr Constant<SparseTuning> kSparseTime[] = {
  CONSTANT(operator_us, 10, 200, "host time of one of the model's operators"),
  CONSTANT(sequence_us, 20, 2000, "host time for each sequence of a batch: its mask and its index"),
  CONSTANT(mask_passes, 1, 40, "passes over DeepSpeed's masks of tokens × slots"),
  CONSTANT(loop_us, 30, 500, "host time to mask, gather and launch one expert in a loop"),
  CONSTANT(loop_layer_ms, 0.1, 10, "fixed host time of a layer in that loop"),
  CONSTANT(sparse_loop_us, 30, 500, "host time of one expert in a loop over sparse kernels"),
  CONSTANT(library_layer_ms, 0.1, 10, "host time of a library's gate and dispatch"),
  CONSTANT(library_expert_us, 3, 100, "host time of each expert whose weights a library keeps apart"),
  CONSTANT(host_overlap, 0.1, 1, "share of host and GPU time that overlap where no loop waits"),
  CONSTANT(popular_experts, 4, 256, "experts that a trained router sends a batch's tokens to"),
  CONSTANT(conversion_ms, 0.3, 30, "time to convert a layer's inputs to a sparse format"),
  CONSTANT(fp32_speed, 0.6, 1.2, "rate of GEMMs without tensor cores, over that which 16 bits suggest"),
  CONSTANT(sparse_speed, 0.1, 1, "rate of PIT's GEMMs over cuBLAS's"),
  CONSTANT(capacity_rows, 4, 512, "rows that DeepSpeed's buffer for an expert has"),
  CONSTANT(crowding, 0.02, 1, "share of the real tokens that go where the padding goes"),
  CONSTANT(dispatch_passes, 0.5, 10, "passes over the buffers of a dispatch"),
};

constexpr Constant<SparseTuning> kSparseMemory[] = {
  CONSTANT(runtime_gib, 0.3, 3, "the CUDA context and the libraries' workspaces"),
  CONSTANT(leftover_gib, 0.05, 4, "what converting a model to 16 bits leaves in the allocator"),
  CONSTANT(stacked_leftover_gib, 0.05, 6, "what converting it leaves where the experts are one tensor"),
  CONSTANT(live_activations, 4, 100, "tensors of the model's width that are held at once"),
  CONSTANT(dispatch_copies, 0.5, 4, "copies of a dispatch's buffers that are held at once"),
};

#undef CONSTANT
// clang-format on

template <class Tuning>
std::vector<Constant<Tuning>> joined(std::initializer_list<Constants<Tuning>> groups) {
  std::vector<Constant<Tuning>> all;
  for (const auto group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

}  // namespace

Constants<KernelTuning> gemm_constants() { return kGemm; }
Constants<KernelTuning> attention_constants() { return kAttention; }
Constants<KernelTuning> expert_constants() { return kExperts; }
Constants<KernelTuning> collective_constants() { return kCollectives; }
Constants<RunTuning> time_constants() { return kTime; }
Constants<RunTuning> cluster_time_constants() {
  static const auto both = joined<RunTuning>({kTime, kCluster});
  return both;
}
Constants<RunTuning> cluster_memory_constants() {
  static const auto both = joined<RunTuning>({kClusterMemory, kMemory});
  return both;
}
Constants<RunTuning> memory_constants() { return kMemory; }

template <>
Constants<KernelTuning> all_constants() {
  static const auto all = joined<KernelTuning>({kGemm, kAttention, kExperts, kCollectives});
  return all;
}

template <>
Constants<RunTuning> all_constants() {
  static const auto all = joined<RunTuning>({kTime, kCluster, kClusterMemory, kMemory});
  return all;
}

Constants<SparseTuning> sparse_time_constants() { return kSparseTime; }
Constants<SparseTuning> sparse_memory_constants() { return kSparseMemory; }

template <>
Constants<SparseTuning> all_constants() {
  static const auto all = joined<SparseTuning>({kSparseTime, kSparseMemory});
  return all;
}

double rounded_constant(double value) { return std::stod(fmt::format("{:.4g}", value)); }

}  // namespace flopcast
