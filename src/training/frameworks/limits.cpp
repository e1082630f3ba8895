// What the machine lacks, what the framework's file lists, what no framework can divide, and then
// the launcher's own rules.
#include <algorithm>

#include "training/frameworks/adapter.h"
#include "training/job/gpu_support.h"

namespace flopcast {
namespace {

template <class T>
bool has(const std::vector<T>& choices, T choice) {
  // Lists are so short that the standard library's unrolled search costs more than it saves.
  bool found = false;
  for (const T each : choices) found |= each == choice;
  return found;
}

Obstacle sharding_obstacle(const Launches& launches, const Layout& layout) {
  const Count stage = layout.zero_stage;
  if (!has(launches.zero_stages, stage)) return "lacks this ZeRO stage";
  if (layout.pp > 1 && launches.pipeline_zero_stages.empty())
    return launches.adapter->without_pipeline;
  if (layout.pp > 1 && !has(launches.pipeline_zero_stages, stage))
    return "has no pipeline at this ZeRO stage";
  if (layout.shards_partly() && !has(launches.hybrid_zero_stages, stage))
    return "shards over all replicas at this ZeRO stage";
  if (layout.replicas() == 1 && layout.expert_replicas() == 1) return {};
  if (layout.grad_overlap && !has(launches.overlapped_zero_stages, stage))
    return "has no grad_overlap at this ZeRO stage";
  if (!layout.grad_overlap && !has(launches.serial_zero_stages, stage))
    return "always has grad_overlap at this ZeRO stage";
  if (layout.no_sync && stage >= 2 && !launches.features[Feature::no_sync] && layout.pp == 1 &&
      layout.micro_batches() > 1) {
    return "has no no_sync: it reduces gradients after each micro-batch";
  }
  return {};
}

Obstacle choice_obstacle(const Launches& launches, const Layout& layout) {
  if (layout.recompute == Recompute::selective &&
      !has(launches.selective_kinds, layout.selective_kind)) {
    return "lacks this kind of selective recomputation";
  }
  if (layout.pp > 1 && !has(launches.schedules, layout.schedule))
    return "lacks this pipeline schedule";
  if (layout.virtual_stages > 1 && !launches.interleaves)
    return "does not interleave pipeline stages";
  if (layout.cp > 1 && !has(launches.cp_comms, layout.cp_comm))
    return "lacks this kind of context parallelism";
  if (layout.tp > 1 && !has<Count>(launches.sequence_parallel, layout.sequence_parallel))
    return "does not have this setting of sequence parallelism";
  if (layout.ep > 1 && !launches.expert_parallel) return "has no expert parallelism";
  if (is_among(layout.dispatcher, Dispatcher::allgather, Dispatcher::hybridep) &&
      !launches.features[Feature::dispatchers])
    return "lacks this dispatcher";
  return {};
}

Obstacle type_obstacle(const Launches& launches, const Layout& layout) {
  if (!has(launches.precisions, layout.precision)) return "does not train in this precision";
  if (layout.fp8_recipe != Fp8Recipe::per_tensor && !has(launches.fp8_recipes, layout.fp8_recipe))
    return "lacks this fp8_recipe";
  if (layout.grad_dtype != DataType::fp32) {
    if (!launches.features[Feature::narrow_gradients]) return "keeps gradients only in fp32";
    if (layout.grad_dtype != unquantised(layout.precision))
      return "keeps gradients in fp32 or in the weights' type";
  } else if (layout.fsdp_mixed_precision == FsdpPrecision::pure &&
             layout.precision != DataType::fp32 && !launches.features[Feature::narrow_reduction]) {
    return "reduces gradients in the type that it keeps them in";
  }
  if (launches.features[Feature::narrow_weights] && layout.master_dtype != DataType::fp32) {
    const DataType type = unquantised(layout.precision);
    const bool is_pure =
        layout.master_dtype == type && layout.optimizer_dtype == type && layout.grad_dtype == type;
    return is_pure ? "" : "keeps weights, gradients and moments in one type";
  }
  if (layout.optimizer_dtype != DataType::fp32 && !launches.features[Feature::narrow_optimizer])
    return "keeps Adam's moments only in fp32";
  return {};
}

Obstacle feature_obstacle(const Launches& launches, const Transformer& model,
                          const Layout& layout) {
  using enum Feature;
  const auto lacks = [&](Feature feature) { return !launches.features[feature]; };
  if (!layout.flash_attention && lacks(plain_attention)) return "has only fused attention";
  for (const auto& [key, is_used] : launches.lacked) {
    if (is_used(layout)) return row_of(key).lacking;
  }
  if (layout.pp > model.layers.size() && launches.lacks(Key::embedding_as_layer))
    return row_of(Key::embedding_as_layer).lacking;
  if (model.has_experts() && layout.expert_tp != (layout.ep > 1 ? 1 : layout.tp) &&
      lacks(free_expert_tp)) {
    return "needs an expert_tp of 1 with expert parallelism, and of tp without";
  }
  const Count kv_heads = model.attention().kv_heads;
  if (lacks(shared_kv_heads) && kv_heads > 0 && layout.tp > kv_heads)
    return "needs a tp that divides the key-value heads";
  return {};
}

Obstacle technique_obstacle(const Launches& launches, const Layout& layout) {
  const bool is_listed =
      layout.optimizer == Optimizer::adam ||
      (layout.optimizer == optimizer_named("muon") && launches.features[Feature::muon]);
  const bool is_one_bit = row_of(layout.optimizer).sends_signs;
  if (layout.freezes() && !launches.features[Feature::fine_tuning])
    return "has no flags for adapters or frozen layers";
  if (!is_listed && !is_one_bit && !launches.features[Feature::other_optimizers])
    return "lacks this optimizer";
  if (layout.task == Task::dpo && !launches.features[Feature::dpo]) return "has no DPO";
  if (launches.features[Feature::zero_engine]) return {};
  if (layout.offloads() && !launches.features[Feature::cpu_offload]) return "does not offload";
  if (layout.offload_param != Offload::none || layout.offload_optimizer == Offload::nvme ||
      layout.offload_ratio < 1)
    return "offloads only activations and the whole optimizer, to the host's memory";
  if (layout.uses_zero_plus_plus()) return "has no ZeRO++";
  if (is_one_bit) return "has no 1-bit Adam";
  if (layout.master_dtype != DataType::fp32 && !launches.features[Feature::narrow_weights])
    return "has no master_dtype";
  if (layout.reduce_bucket > 0 || layout.grad_scatter || layout.comm_dtype)
    return "lacks DeepSpeed's settings of buckets and their transfers";
  return {};
}

Obstacle listed_obstacle(const Launches& launches, const Transformer& model, const Layout& layout) {
  Obstacle found = type_obstacle(launches, layout);
  if (found.empty()) found = sharding_obstacle(launches, layout);
  if (found.empty()) found = choice_obstacle(launches, layout);
  if (found.empty()) found = feature_obstacle(launches, model, layout);
  if (found.empty()) found = technique_obstacle(launches, layout);
  if (found.empty() || !launches.whole_release) return found;
  found = listed_obstacle(*launches.whole_release, model, layout);
  return found.empty() ? "has these settings, but flopcast cannot write their command" : found;
}

Obstacle kernel_obstacle(const Job& job, const Layout& layout) {
  using enum AttentionChoice;
  if (!job.framework.software.uses_liger) return {};
  if (job.model.mtp_layers > 0) return "has no MTP layers in Hugging Face's models";
  if (layout.fused_loss && !job.supports.liger) return "has no fused_loss: Liger lacks this model";
  if (!layout.flash_attention) return {};
  if (!is_among(layout.attention_kernel, flash2, flash3, flash4))
    return job.supports.sdpa ? "" : "has no SDPA for this model";
  if (layout.attention_kernel == flash2 && job.model.attention().sinks)
    return "has no attention sinks in FlashAttention-2";
  return job.supports.flash_attention ? "" : "has no FlashAttention for this model";
}

Obstacle width_obstacle(const Transformer& model, const Layout& layout) {
  if (!divides(layout.tp, model.mlp().ffn_hidden)) return "needs a tp that divides the MLP's width";
  if (!divides(layout.expert_tp, model.moe().expert.ffn_hidden))
    return "needs an expert_tp that divides the experts' width";
  if (!divides(layout.tp, model.moe().shared.ffn_hidden))
    return "needs a tp that divides the shared expert's width";
  if (layout.cp > 1 && layout.cp_comm == ContextExchange::all_to_all &&
      !divides(layout.cp, ceil_div(model.attention().kv_heads, layout.tp))) {
    return "needs a cp that divides each GPU's key-value heads, with cp_comm a2a";
  }
  return {};
}

}  // namespace

Obstacle launch_obstacle(const Job& job, const EffectiveLayout& layout) {
  const Launches& launches = job.framework.launches;
  const Transformer& model = job.model;
  Obstacle found = machine_obstacle(job, layout);
  if (found.empty()) found = kernel_obstacle(job, layout);
  if (found.empty()) found = listed_obstacle(launches, model, layout);
  if (found.empty()) found = width_obstacle(model, layout);
  return found.empty() && launches.adapter->check != nullptr
             ? launches.adapter->check(model, layout)
             : found;
}

}  // namespace flopcast
