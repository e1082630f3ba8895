// torchtitan takes a whole job as a recipe: a Python function that returns the trainer's config.
#include <fmt/format.h>
#include <optional>

#include "core/io/yaml.h"
#include "training/cost/stages.h"
#include "training/frameworks/adapter.h"

namespace flopcast {
namespace {

constexpr const char* kRecipeModule = "flopcast_recipe";

constexpr const char* kRecipe = R"py(import os
from torchtitan.components import data, loss, optim
from torchtitan.components.data.text_datasets import DATASETS
from torchtitan.config import TrainingConfig, transform
from torchtitan.config.parallelism import ParallelismConfig
from torchtitan.distributed import activation_remat, context_parallel
from torchtitan.models.common import activation, attention, moe, nn_modules, rope
from torchtitan.models.{module} import build_model_config
from torchtitan.trainer import Trainer
{imports}
def assign(model, kind, **values):
    for _, part, _, _ in model.traverse(kind.Config):
        for name, value in values.items():
            setattr(part, name, value)

def run() -> Trainer.Config:
    parallelism = ParallelismConfig({parallelism})
{stages}    model = build_model_config({model})
{changes}    cross_entropy = {entropy}.Config(global_vocab_size=model.vocab_size)
    adam = optim.AdamW.Config({adam})
    dataset = data.ConcatThenSplitPackingConfig(dataset=DATASETS["c4"])
    return Trainer.Config(
        model=model,
        parallelism=parallelism,
        training=TrainingConfig(
            {training},
        ),
        loss={loss},
        activation_remat={recompute},
        optim=optim.Optim.Config(optimizer=optim.OptimizersContainer.Config(optimizers=[adam])),
        dataloader=data.GrainDataLoader.Config(dataset=dataset),
        hf_assets_path=os.environ["TOKENIZER"],
    )
)py";

constexpr const char* kStages = R"py(    layers = (f"layers.{{i}}" for i in range({layers}))
    stages = [[next(layers) for _ in range(n)] for n in [{chunks}]]
    stages[0].insert(0, "tok_embeddings")
    stages[-1] += ["norm", "lm_head"]
    parallelism.pipeline_parallel_module_fqns_per_model_part = stages
)py";

// The arguments of a call in Python.
struct Keywords {
  std::vector<std::string> items;

  template <class T>
  void add(std::string_view name, const T& value, bool wanted = true) {
    if (wanted) items.push_back(fmt::format("{}={}", name, value));
  }
  /// For a call in a function's body: on its line if they are short, and else each on its own.
  std::string text() const {
    constexpr std::size_t kShort = 64;
    std::string joined = fmt::format("{}", fmt::join(items, ", "));
    if (joined.size() <= kShort) return joined;
    return fmt::format("\n        {},\n    ", fmt::join(items, ",\n        "));
  }
};

const char* python_bool(bool value) { return value ? "True" : "False"; }

struct Flavour {
  std::string module;
  std::string name;
  Count length = 0;
};

std::optional<Flavour> registered_flavour(const Transformer& model) {
  constexpr Range kSize{0, 1e9};
  const Fields file(embedded_yaml("training/torchtitan.yaml"), "training/torchtitan.yaml");
  const Fields flavours = file.items("flavours");
  for (const std::string& position : flavours.keys()) {
    const Fields flavour = flavours.child(position);
    const auto is = [&](const char* key, Count size) {
      return flavour.integer(key, kSize, 0) == size;
    };
    const bool routed = model.has_experts();
    if (is("layers", model.layers.size()) && is("hidden", model.hidden) &&
        is("heads", model.attention().heads) && is("kv_heads", model.attention().kv_heads) &&
        is("vocab", model.vocab) &&
        is("ffn", routed ? model.moe().expert.ffn_hidden : model.mlp().ffn_hidden) &&
        is("experts", model.moe().experts) && is("top_k", routed ? model.moe().top_k : 0) &&
        flavour.flag("tied", false) == model.output.tied_embeddings && model.any_mlp().gated &&
        model.images.count == 0 && (model.mtp_layers == 0 || model.attention().kv_lora_rank > 0)) {
      return Flavour{flavour.text("module"), flavour.text("name"),
                     flavour.integer("length", kSize)};
    }
  }
  return {};
}

const char* schedule_name(const Layout& layout) {
  if (layout.schedule == Schedule::zero_bubble) return R"("InterleavedZeroBubble")";
  return layout.virtual_stages > 1 ? R"("Interleaved1F1B")" : R"("1F1B")";
}

Keywords parallelism_of(const Layout& layout) {
  const Count copies = layout.replicas() / layout.shard_group;
  Keywords call;
  // Weights are sharded over the context-parallel ranks as well.
  call.add("data_parallel_shard_degree", layout.shard_group / layout.cp);
  call.add("data_parallel_replicate_degree", copies, copies > 1);
  call.add("tensor_parallel_degree", layout.tp);
  call.add("enable_sequence_parallel", "False", layout.tp > 1 && !layout.sequence_parallel);
  call.add("context_parallel_degree", layout.cp, layout.cp > 1);
  call.add("context_parallel_load_balancer", "context_parallel.HeadTailCPLoadBalancer.Config()",
           layout.cp > 1);
  call.add("expert_parallel_degree", layout.ep, layout.ep > 1);
  call.add("pipeline_parallel_degree", layout.pp, layout.pp > 1);
  call.add("pipeline_parallel_schedule", schedule_name(layout), layout.pp > 1);
  call.add("num_pp_microbatches", layout.micro_batches(), layout.pp > 1);
  return call;
}

Keywords training_of(const Layout& layout) {
  Keywords call;
  call.add("max_context_length", layout.seq_len);
  call.add("num_tokens_per_microbatch_per_dp_rank", layout.micro_batch * layout.seq_len);
  call.add("num_tokens_per_train_step", layout.global_batch * layout.seq_len);
  call.add("mixed_precision_param", R"("float32")", layout.precision == DataType::fp32);
  // The estimate has no graphs, and expert parallelism refuses them.
  call.add("disable_cuda_graphs", "True");
  return call;
}

// The lines that change a flavour's config of the model.
struct Changes {
  std::string lines;
  std::string imports;
  std::vector<std::string> lacked;

  void assign(const char* kind, Keywords values) {
    if (values.items.empty()) return;
    values.items.insert(values.items.begin(), fmt::format("model, {}", kind));
    lines += fmt::format("    assign({})\n", values.text());
  }
  void transform(const char* kind, const Keywords& values) {
    lines += fmt::format("    model = transform.{}({}).transform(model)\n", kind, values.text());
  }
};

void change_rotary(const Transformer& model, Changes& changes) {
  const RotaryScaling& own = model.constants.scaling;
  const bool is_llama = own.type == "llama3";
  const bool is_yarn = own.type == "yarn";
  if (!is_llama && !is_yarn && !own.type.empty())
    changes.lacked.push_back(own.type + " rotary scaling");
  // A model that states no base keeps the flavour's scaling too.
  if (model.constants.rotary_base == 0) return;
  const Count length = own.original_length > 0 ? own.original_length : model.context_length;
  Keywords call;
  call.add("theta", model.constants.rotary_base);
  call.add("scaling", is_llama ? R"("llama")" : (is_yarn ? R"("yarn")" : R"("none")"));
  call.add("scaling_factor", own.factor, is_llama);
  call.add("low_freq_factor", own.low_freq_factor, is_llama);
  call.add("high_freq_factor", own.high_freq_factor, is_llama);
  call.add("original_max_position_embeddings", length, is_llama);
  call.add("rope_factor", own.factor, is_yarn);
  call.add("original_seq_len", length, is_yarn);
  call.add("beta_fast", own.beta_fast, is_yarn);
  call.add("beta_slow", own.beta_slow, is_yarn);
  call.add("truncate", python_bool(own.truncates), is_yarn);
  changes.assign("rope.RoPE", call);
  if (own.mscale_all_dim > 0 && model.attention().kv_lora_rank > 0)
    changes.assign("attention.Attention", {{fmt::format("mscale={}", own.mscale_all_dim)}});
}

void change_router(const Transformer& model, Changes& changes) {
  const Router& own = model.constants.router;
  if (!is_among(own.score, "softmax", "sigmoid")) return;
  Keywords call;
  call.add("score_func",
           own.score == "softmax" ? "activation.Softmax.Config()" : "activation.Sigmoid.Config()");
  call.add("route_norm", python_bool(own.normalises));
  call.add("route_scale", own.scale, own.scale > 0);
  // Only DeepSeek's router has groups.
  const bool has_groups = model.attention().kv_lora_rank > 0;
  call.add("num_expert_groups", own.groups, has_groups && own.groups > 0);
  call.add("num_limited_groups", own.top_groups, has_groups && own.groups > 0);
  if (!has_groups && own.groups > 0) changes.lacked.emplace_back("groups of experts");
  changes.assign("moe.TokenChoiceTopKRouter", call);
  changes.assign("moe.MoE",
                 {{own.balancing_bias ? "load_balance_coeff=0.001" : "load_balance_coeff=None"}});
  if (own.aux_loss == 0) return;
  changes.imports += "from torchtitan.models.common.aux_loss import AuxLoss\n";
  changes.assign("AuxLoss", {{fmt::format("coeff={}", own.aux_loss)}});
}

void change_kernels(const Transformer& model, const Layout& layout, Changes& changes) {
  if (!layout.compile) changes.lines += "    model.local_compile_regions = []\n";
  if (layout.cp > 1) {
    const bool is_mla = model.attention().kv_lora_rank > 0;
    changes.imports += fmt::format("from torchtitan.models.common.attention import {}\n",
                                   is_mla ? "cp_mla" : "cp_attention");
    const char* mla = "{attention.MLAAttention: cp_mla.AllGatherKVMLAFlexAttention}";
    const char* others =
        "{\n            attention.FlexInnerAttention: cp_attention.AllGatherKVFlexInnerAttention,\n"
        "            attention.SlidingWindowFlexInnerAttention:\n"
        "                cp_attention.AllGatherKVSlidingWindowFlexInnerAttention,\n        }";
    changes.transform("ContextParallelTransform",
                      {{fmt::format("inner_attention_map={}", is_mla ? mla : others)}});
  }
  if (layout.deepep) {
    const Count tokens = layout.micro_batch * layout.seq_len / (layout.cp * layout.tp);
    changes.imports += "from torchtitan.models.common.moe import token_dispatcher\n";
    changes.transform("TokenDispatcherTransform",
                      {{"dispatcher=token_dispatcher.DeepEPTokenDispatcher",
                        fmt::format("num_max_tokens_per_rank={}", tokens)}});
  }
  if (layout.tp_overlap) {
    changes.transform("AsyncTensorParallelTransform",
                      {{"enable_sequence_parallel=True", "disable_inplace_wgrad_accum=True"}});
  }
}

Changes changes_for(const Transformer& model, const Layout& layout) {
  const ModelConstants& own = model.constants;
  Changes changes{.lacked = own.quirks};
  if (!is_among(own.activation, "", "silu", "swigluoai"))
    changes.lacked.push_back("activation " + own.activation);
  if (own.norm_epsilon > 0)
    changes.assign("nn_modules.RMSNorm", {{fmt::format("eps={}", own.norm_epsilon)}});
  change_rotary(model, changes);
  if (model.has_experts()) change_router(model, changes);
  change_kernels(model, layout, changes);
  if (model.mtp_layers > 0)
    changes.imports += "from torchtitan.models.deepseek_v3.mtp import MTPLoss\n";
  return changes;
}

std::string recipe(const Job& job, const Layout& layout, const Flavour& flavour,
                   const Changes& changes) {
  using fmt::arg;
  const Count mtp_layers = job.model.mtp_layers;
  Keywords model{{fmt::format("\"{}\"", flavour.name), "parallelism=parallelism"}};
  model.add("seq_len", layout.seq_len);
  model.add("attn_backend", R"("flex")", layout.cp > 1);
  model.add("num_mtp_layers", mtp_layers, mtp_layers > 0);
  Keywords adam{{R"(pattern=".*")", "lr=1e-4"}};
  adam.add("moment_dtype", R"("bfloat16")", layout.optimizer_dtype == DataType::bf16);

  const std::vector<int> chunks =
      chunk_layers(job.workload, layout, job.framework.software.stage_split);
  const std::string stages = fmt::format(kStages, arg("layers", job.workload.layers.size()),
                                         arg("chunks", fmt::join(chunks, ", ")));
  constexpr PerName<Recompute, const char*> kPolicies{
      {"None", R"(activation_remat.ActivationRematConfig(save_regions=["attention.*"]))",
       "activation_remat.FullActivationRematConfig()"}};
  return fmt::format(
      kRecipe, arg("module", flavour.module), arg("imports", changes.imports),
      arg("parallelism", parallelism_of(layout).text()), arg("stages", layout.pp > 1 ? stages : ""),
      arg("model", model.text()), arg("changes", changes.lines),
      arg("entropy", mtp_layers > 0 ? "MTPLoss" : "loss.CrossEntropyLoss"),
      arg("adam", adam.text()),
      arg("training", fmt::format("{}", fmt::join(training_of(layout).items, ",\n            "))),
      arg("loss", layout.fused_loss ? "loss.ChunkedLossWrapper.Config(loss_fn=cross_entropy)"
                                    : "cross_entropy"),
      arg("recompute", kPolicies[layout.recompute]));
}

Obstacle schedule_obstacle(const Transformer& model, const Layout& layout) {
  if (model.output.tied_embeddings) return "has no pipeline for tied embeddings";
  if (model.mtp_layers > 0) return "has no pipeline for MTP layers";
  if (layout.schedule == Schedule::zero_bubble && layout.virtual_stages == 1)
    return "needs virtual stages for the zero-bubble schedule";
  if (layout.schedule == Schedule::zero_bubble && layout.compile)
    return "has no zero-bubble schedule for a compiled model";
  const Count micro_batches = layout.micro_batches();
  if (layout.virtual_stages == 1)
    return micro_batches < layout.pp ? "needs at least pp micro-batches" : "";
  const Count rounds = std::max<Count>(micro_batches / layout.pp, 1);
  return divides(rounds, micro_batches) ? "" : "interleaves only equal rounds of micro-batches";
}

Obstacle torchtitan_obstacle(const Transformer& model, const Layout& layout) {
  if (!divides(layout.cp, layout.shard_group)) return "needs a shard_group that cp divides";
  if (!divides(layout.ep, layout.shard_group * layout.tp))
    return "needs an ep that divides shard_group × tp";
  if (model.has_experts() && layout.ep < layout.tp) return "needs an ep of at least tp";
  const Count parts = (layout.sequence_parallel || layout.deepep ? layout.tp : 1) *
                      (layout.cp > 1 ? 2 * layout.cp : 1);
  if (!divides(parts, layout.micro_batch * layout.seq_len))
    return "needs a micro-batch whose tokens divide evenly among tp and 2 × cp ranks";
  if (layout.cp > 1 && model.mtp_layers > 0) return "has no context parallelism for MTP layers";
  if (layout.optimizer_dtype == DataType::fp16) return "keeps Adam's moments in fp32 or bf16";
  return layout.pp > 1 ? schedule_obstacle(model, layout) : "";
}

Launch torchtitan_launch(const Job& job, const Layout& layout) {
  Launch launch;
  CommandLine line;
  line.add("PYTORCH_ALLOC_CONF=expandable_segments:True");
  add_torchrun(line, job, layout, launch.notes);
  line.start_line();
  line.add("-m torchtitan.train --module", kRecipeModule);
  line.add("--config run");
  launch.command = line.text();

  const std::optional<Flavour> flavour = registered_flavour(job.model);
  Changes changes = changes_for(job.model, layout);
  if (!flavour) {
    launch.notes.emplace_back(
        "No flavour of torchtitan's llama3, qwen3, deepseek_v3 or gpt_oss has this shape. Find or "
        "add one under torchtitan/models, and name it in the recipe in place of YOUR_MODEL and "
        "YOUR_FLAVOUR.");
  } else if (layout.seq_len > flavour->length) {
    // It refuses a length beyond the one in its table of flavours.
    changes.imports += fmt::format(
        "from torchtitan.models.{0} import MODEL_FLAVORS\n\n"
        "MODEL_FLAVORS[\"{1}\"] = (MODEL_FLAVORS[\"{1}\"][0], {2})\n",
        flavour->module, flavour->name, layout.seq_len);
  }
  launch.files = {
      {fmt::format("{}.py", kRecipeModule),
       recipe(job, layout, flavour.value_or(Flavour{"YOUR_MODEL", "YOUR_FLAVOUR"}), changes)}};
  if (flavour) add_constant_notes(job.model, changes.lacked, launch.notes);

  const auto note = [&](bool wanted, const char* text) {
    if (wanted) launch.notes.emplace_back(text);
  };
  note(layout.precision == DataType::fp8,
       "The recipe trains in bf16, since this release has no per-tensor fp8. The price is for the "
       "Float8LinearConverter of 0.3 and before.");
  note(layout.compile,
       "The price is for layers that are compiled whole. This release compiles only small regions, "
       "such as the activation and the loss.");
  note(layout.recompute == Recompute::selective,
       "The price is for saving every second GEMM, which this release cannot. The recipe saves "
       "attention's and recomputes the MLP's.");
  note(
      layout.cp == 1 && is_among(job.machine.gpu.architecture, "hopper", "blackwell"),
      "Its attention needs FlashAttention-3 on Hopper and FlashAttention-4 on Blackwell, which are "
      "separate installs.");
  note(true,
       "Save the recipe where you run the command, and export TOKENIZER as the tokenizer's folder. "
       "The data and learning rate in it are yours to set.");
  return launch;
}

const RegisteredAdapter kTorchtitan({.name = "torchtitan",
                                     .check = torchtitan_obstacle,
                                     .write = torchtitan_launch,
                                     .stack = "torchtitan-recipe"});

}  // namespace
}  // namespace flopcast
