// Megatron-DeepSpeed's pretrain_gpt.py.
#include <algorithm>

#include "core/io/json.h"
#include "training/frameworks/deepspeed/write_config.h"
#include "training/frameworks/megatron/constants.h"
#include "training/frameworks/megatron/gpt_script.h"

namespace flopcast {
namespace {

// The script puts experts in every nth layer; 0 if the model's lie otherwise.
Count expert_interval(const Transformer& model) {
  const Count layers = model.layers.size();
  const Count interval = layers / std::max<Count>(model.layers.count<Moe>(), 1);
  for (Count i = 0; i < layers; ++i) {
    if (model.layers[i].has<Moe>() != ((i + 1) % interval == 0)) return 0;
  }
  return layers % interval == 0 ? interval : 0;
}

std::vector<std::string> traits_beyond_script(const Transformer& model) {
  std::vector<std::string> traits = traits_beyond_gpt(model);
  const auto note = [&](bool present, const char* trait) {
    if (present) traits.emplace_back(trait);
  };
  note(model.attention().kv_lora_rank > 0, "MLA");
  note(model.first<LinearAttention>().key_heads > 0, "linear attention");
  note(model.sliding_window() > 0, "sliding window");
  note(model.attention().qk_norm == QkNorm::shared, "norm on queries and keys");
  note(model.attention().sinks, "attention sinks");
  note(model.attention().gated, "gate on attention");
  note(model.attention().qkv_bias && !model.attention().output_bias,
       "bias on queries, keys and values");
  note(model.moe().shared.ffn_hidden > 0, "shared expert");
  note(model.has_experts() && model.has_dense_mlp() &&
           (expert_interval(model) == 0 || model.mlp().ffn_hidden != model.moe().expert.ffn_hidden),
       "mix of dense and expert layers");
  note(model.mtp_layers > 0, "MTP layers");
  return traits;
}

void add_model(CommandLine& line, const Transformer& model, const Layout& layout) {
  add_gpt_shape(line, model, layout);
  line.add_if(model.attention().kv_heads != model.attention().heads, "--num-key-value-heads",
              model.attention().kv_heads);
  line.add_if(model.norms.rms, "--normalization", "rmsnorm");
  line.add_if(model.input.positions == Positions::none, "--no-position-embedding");
  if (!model.has_experts()) return;

  line.start_line();
  line.add("--num-experts", model.moe().experts);
  line.add("--topk", model.moe().top_k);
  line.add("--expert-interval", std::max<Count>(expert_interval(model), 1));
  line.add("--create-moe-param-group");
  line.add("--moe-expert-parallel-size", layout.ep);
  line.add_if(layout.expert_tp > 1, "--enable-expert-tensor-parallelism");
  if (layout.capacity_factor > 0) {
    line.add("--moe-train-capacity-factor", layout.capacity_factor);
  } else {
    line.add("--disable-moe-token-dropping");
  }
}

void add_parallelism(CommandLine& line, const Layout& layout) {
  line.start_line();
  add_flags(line, kGptDegreeFlags, layout);
  // Else even one stage runs in the pipeline engine, which refuses ZeRO-2 and ZeRO-3.
  line.add_if(layout.pp == 1, "--no-pipeline-parallel");
  line.add_if(layout.schedule == Schedule::zero_bubble, "--enable-zbh1-pipeline");
  line.add_if(layout.cp > 1, "--ds-sequence-parallel-size", layout.cp);
  line.add("--deepspeed --deepspeed_config", kDsConfigFile);
  line.add("--zero-stage", layout.zero_stage);
  line.add_if(layout.offload_optimizer != Offload::none, "--cpu-optimizer");
}

void add_kernels(CommandLine& line, const Layout& layout) {
  line.start_line();
  line.add_if(layout.flash_attention && layout.precision != DataType::fp32, "--use-flash-attn-v2");
  line.add("--no-gradient-accumulation-fusion");
  if (layout.recompute == Recompute::none) return;
  if (layout.offload_activations) {
    line.add("--checkpoint-activations --deepspeed-activation-checkpointing --checkpoint-in-cpu");
    return;
  }
  line.add("--recompute-granularity", name_of(layout.recompute));
  if (layout.recompute == Recompute::full) {
    line.add("--recompute-method", "uniform");
    line.add("--recompute-num-layers", 1);
  }
}

Value config_of(const Job& job, const Layout& layout) {
  Value config = engine_config(job, layout);
  // The engine can split neither what is split already nor an expert layer's second output.
  if (layout.pp > 1 && (layout.sequence_parallel || job.model.has_experts())) {
    config.merge(Value::Map{
        {"pipeline", Value::Map{{"pipe_partitioned", false}, {"grad_partitioned", false}}}});
  }
  return config;
}

Obstacle deepspeed_obstacle(const Transformer& model, const Layout& layout) {
  if (layout.cp > 1 && layout.tp * layout.pp > 1)
    return "has no context parallelism beside tensor or pipeline parallelism";
  if (layout.schedule == Schedule::zero_bubble && layout.sequence_parallel)
    return "has no zero-bubble schedule with sequence parallelism";
  if (layout.grad_overlap && layout.pp > 1 && layout.dp > 1)
    return "has no grad_overlap in a pipeline";
  if (const Obstacle found = engine_obstacle(layout); !found.empty()) return found;
  if (model.has_experts() && layout.zero_stage == 3) return "has no experts at ZeRO stage 3";
  if (model.has_experts() && layout.expert_tp != 1 && layout.expert_tp != layout.tp)
    return "needs an expert_tp of 1 or tp";
  return scattering_obstacle(layout);
}

Launch deepspeed_launch(const Job& job, const Layout& layout) {
  Launch launch{.files = {{kDsConfigFile, to_json(config_of(job, layout))}}};
  CommandLine line;
  line.add_if(layout.sequence_parallel, "CUDA_DEVICE_MAX_CONNECTIONS=1");
  add_torchrun(line, job, layout, launch.notes);
  add_gpt_script(line, traits_beyond_script(job.model), launch.notes);
  add_model(line, job.model, layout);
  add_megatron_deepspeed_constants(line, job.model, launch.notes);
  add_parallelism(line, layout);
  add_gpt_batch(line, layout);
  add_kernels(line, layout);

  line.start_line();
  line.add_unquoted(R"(--data-path "$DATA_PATH")");
  line.add_unquoted(R"(--tokenizer-type HFTokenizer --tokenizer-model "$TOKENIZER")");
  line.add("--lr 1e-4 --train-iters", kTrialSteps);
  line.add("--log-interval 1 --eval-iters 0");
  launch.command = line.text();
  launch.notes.emplace_back(
      "From --data-path on, the flags make a short trial in Megatron-DeepSpeed. The data "
      "(DATA_PATH), tokenizer (TOKENIZER) and learning rate are yours to set.");
  add_engine_notes(job, layout, launch.notes);
  return launch;
}

const RegisteredAdapter kDeepspeed({.name = "deepspeed",
                                    .check = deepspeed_obstacle,
                                    .write = deepspeed_launch,
                                    .writes_ds_config = true,
                                    .stack = "megatron-deepspeed"});

}  // namespace
}  // namespace flopcast
