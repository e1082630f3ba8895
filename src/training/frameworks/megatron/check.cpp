// The rules of Megatron-LM's validate_args and TransformerConfig, and of Transformer Engine.
#include "training/frameworks/megatron/gpt_script.h"

namespace flopcast {
namespace {

Obstacle context_obstacle(const Transformer& model, const Layout& layout) {
  if (!divides(2 * layout.cp, layout.seq_len)) return "needs a length that 2 × cp divides";
  if (!layout.flash_attention || layout.precision == DataType::fp32)
    return "needs flash attention in 16 bits for context parallelism";
  if (model.attention().sparsity.top_k > 0 && layout.cp_comm != ContextExchange::all_gather)
    return "needs cp_comm all_gather for sparse attention";
  if (model.attention().sinks && layout.cp_comm != ContextExchange::all_to_all)
    return "needs cp_comm a2a for attention sinks";
  if (model.sliding_window() > 0 && layout.cp_comm == ContextExchange::ring)
    return "needs cp_comm a2a or all_gather for sliding windows";
  return {};
}

Obstacle pipeline_obstacle(const Transformer& model, const Layout& layout) {
  if (layout.virtual_stages > 1 &&
      !divides(layout.pp * layout.dp * layout.micro_batch, layout.global_batch)) {
    return "interleaves only a multiple of pp micro-batches";
  }
  if (model.mtp_layers == 0) return {};
  const Count layers = std::ssize(model.layers) + model.mtp_layers;
  const Count chunks = layout.pp * layout.virtual_stages;
  // At worst, the last chunk bears the whole shortfall of an uneven split.
  const Count fullest = ceil_div(layers, chunks);
  const Count uneven = chunks > layers ? 0 : std::max<Count>(layers - fullest * (chunks - 1), 1);
  const Count last = layout.embedding_as_layer ? (layers + 2) / chunks - 1 : uneven;
  return last < model.mtp_layers ? "needs all MTP layers in the last stage" : "";
}

Obstacle expert_obstacle(const Transformer& model, const Layout& layout) {
  if (layout.tp > 1 && !layout.sequence_parallel)
    return "needs sequence parallelism for experts with tensor parallelism";
  if (model.moe().expert.bias && layout.expert_tp > 1)
    return "needs an expert_tp of 1 for experts with biases";
  if (layout.shards_partly() &&
      !divides(layout.replicas() / layout.shard_group, layout.expert_replicas())) {
    return "needs whole copies of the experts in each shard group";
  }
  if (layout.deepep && layout.capacity_factor > 0)
    return "does not pad experts to their capacity with DeepEP";
  if (!layout.a2a_overlap) return {};
  if (layout.dispatcher == Dispatcher::allgather)
    return "has no a2a_overlap with the allgather dispatcher";
  if (layout.pp > 1 && layout.virtual_stages == 1)
    return "needs an interleaved pipeline, or none, for a2a_overlap";
  if (layout.recompute == Recompute::full)
    return "can recompute in full with a2a_overlap, but flopcast has no price for that";
  if (layout.recomputed_modules().has(Submodule::moe))
    return "does not recompute the experts with a2a_overlap";
  if (layout.precision == DataType::fp32) return "has no a2a_overlap in fp32";
  if (model.mtp_layers > 1) return "takes at most one MTP layer with a2a_overlap";
  return {};
}

Obstacle graph_obstacle(const Transformer& model, const Layout& layout) {
  if (layout.zero_stage >= 2) return "has no CUDA graphs under Megatron-FSDP";
  if (layout.cuda_graphs == CudaGraphs::full_iteration) {
    const bool reads_counts = model.has_experts() && layout.capacity_factor == 0 &&
                              layout.dispatcher != Dispatcher::hybridep;
    return reads_counts ? "needs HybridEP or a capacity_factor for one graph of a whole iteration"
                        : "";
  }
  if (layout.offload_activations) return "has no graphs of layers with offloaded activations";
  const Submodules modules = layout.recomputed_modules();
  if ((model.attention().dropout && modules.has(Submodule::core_attn)) ||
      (model.dropout && modules.has(Submodule::mlp)))
    return "does not recompute dropout inside a CUDA graph";
  const bool splits_graph = layout.recompute == Recompute::full || modules.has(Submodule::moe);
  return splits_graph ? "has no graphs of layers that are recomputed whole" : "";
}

Obstacle technique_obstacle(const Layout& layout) {
  if (layout.attention_kernel == AttentionChoice::sdpa) return "does not use PyTorch's attention";
  if (layout.base_dtype || layout.frozen_layers > 0)
    return "has no quantised base and no flag for frozen layers";
  if (layout.offload_activations && (layout.pp > 1 || layout.recompute != Recompute::none))
    return "offloads activations only without a pipeline or recomputation";
  const bool is_muon = layout.optimizer != Optimizer::adam;
  if (layout.zero_stage >= 2 && (is_muon || layout.offload_optimizer != Offload::none))
    return "has no Muon and no CPU optimizer under Megatron-FSDP";
  if (is_muon && (layout.offload_optimizer != Offload::none ||
                  layout.optimizer_dtype != DataType::fp32 || layout.precision == DataType::fp16))
    return "runs Muon only on the GPU, with fp32 state, and not in fp16";
  return {};
}

}  // namespace

Obstacle megatron_obstacle(const Transformer& model, const Layout& layout) {
  if (layout.tp_overlap && layout.precision == DataType::fp32)
    return "has only 16-bit buffers for tp_overlap";
  if (layout.recomputed_modules().has(Submodule::moe_act) && !model.has_experts())
    return "recomputes activation functions only in experts";
  const Submodules named = layout.recompute_modules;
  if ((named.has(Submodule::mla_up_proj) && model.attention().kv_lora_rank == 0) ||
      (named.has(Submodule::moe) && !named.has(Submodule::mlp) && !model.has_experts()) ||
      (named.has(Submodule::mlp) && !named.has(Submodule::moe) && !model.has_dense_mlp()))
    return "cannot recompute a module that the model lacks";
  if (!divides(layout.tp * layout.cp, model.first<LinearAttention>().key_heads))
    return "needs a tp × cp that divides the key heads of linear attention";
  const Mamba& mamba = model.first<Mamba>();
  if (mamba.heads > 0 && layout.a2a_overlap) return "has no a2a_overlap in hybrid models";
  if (mamba.heads > 0 && mamba.dt_rank == 0 &&
      !(divides(layout.tp, mamba.groups) && divides(layout.tp * layout.cp, mamba.heads)))
    return "needs a tp that divides Mamba's groups, and a tp × cp that divides its heads";
  Obstacle found = scattering_obstacle(layout);
  if (found.empty()) found = technique_obstacle(layout);
  if (found.empty() && layout.cuda_graphs != CudaGraphs::none)
    found = graph_obstacle(model, layout);
  if (found.empty() && layout.cp > 1) found = context_obstacle(model, layout);
  if (found.empty() && layout.pp > 1) found = pipeline_obstacle(model, layout);
  if (found.empty() && model.has_experts()) found = expert_obstacle(model, layout);
  return found;
}

}  // namespace flopcast
