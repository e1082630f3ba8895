// torchtitan takes the layout as flags. The model, fp8, the loss and the stages have no flags,
// and go in a recipe: a Python function that returns the trainer's config.
#include <fmt/format.h>
#include <optional>

#include "core/io/yaml.h"
#include "training/cost/stages.h"
#include "training/frameworks/adapter.h"

namespace flopcast {
namespace {

constexpr const char* kRecipeModule = "flopcast_recipe";

constexpr const char* kRecipe =
    R"py(from torchtitan.components import data, loss, optimizer{quantization}
from torchtitan.distributed import activation_checkpoint
from torchtitan.hf_datasets.text_datasets import DATASETS
from torchtitan.models.{module} import model_registry
from torchtitan.trainer import Trainer

def run() -> Trainer.Config:
    spec = model_registry({model})
    cross_entropy = loss.CrossEntropyLoss.Config(global_vocab_size=spec.model.vocab_size)
    dataset = data.ConcatThenSplitPackingConfig(dataset=DATASETS["c4"])
    config = Trainer.Config(
        model_spec=spec,
        loss={loss},
        activation_checkpoint={recompute},
        dataloader=data.GrainDataLoader.Config(dataset=dataset),
        optimizer=optimizer.default_adamw(lr=1e-4),
    )
{stages}    return config
)py";

constexpr const char* kStages = R"py(    layers = (f"layers.{{i}}" for i in range({layers}))
    stages = [[next(layers) for _ in range(n)] for n in [{chunks}]]
    stages[0].insert(0, "tok_embeddings")
    stages[-1] += ["norm", "lm_head"]
    config.parallelism.module_fqns_per_model_part = stages
)py";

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
    if (is("layers", std::ssize(model.layers) + model.mtp_layers) && is("hidden", model.hidden) &&
        is("heads", model.attention().heads) && is("kv_heads", model.attention().kv_heads) &&
        is("vocab", model.vocab) &&
        is("ffn", routed ? model.moe().expert.ffn_hidden : model.mlp().ffn_hidden) &&
        is("experts", model.moe().experts) && is("top_k", routed ? model.moe().top_k : 0) &&
        flavour.flag("tied", false) == model.output.tied_embeddings && model.any_mlp().gated &&
        model.images.count == 0) {
      return Flavour{flavour.text("module"), flavour.text("name"),
                     flavour.integer("length", kSize)};
    }
  }
  return {};
}

std::string registry_arguments(const Transformer& model, const Layout& layout,
                               const Flavour& flavour) {
  std::vector<std::string> arguments{fmt::format("\"{}\"", flavour.name)};
  if (layout.cp > 1) arguments.emplace_back(R"(attn_backend="flex")");
  if (layout.deepep) arguments.emplace_back(R"(moe_comm_backend="deepep")");
  if (layout.precision != DataType::fp8) return fmt::format("{}", fmt::join(arguments, ", "));

  const auto converter = [&](const char* kind, const char* options) {
    return fmt::format(
        "            quantization.Float8{}Converter.Config(\n"
        "                {}model_compile_enabled={}\n            ),\n",
        kind, options, layout.compile ? "True" : "False");
  };
  return fmt::format("\n        {},\n        converters=[\n{}{}        ],\n    ",
                     fmt::join(arguments, ",\n        "),
                     converter("Linear", R"(filter_fqns=["lm_head", "router.gate"], )"),
                     model.has_experts() ? converter("GroupedExperts", "") : "");
}

std::string recipe(const Job& job, const Layout& layout, const Flavour& flavour) {
  using fmt::arg;
  const std::vector<int> chunks =
      chunk_layers(job.workload, layout, job.framework.software.stage_split);
  const std::string stages = fmt::format(kStages, arg("layers", job.workload.layers.size()),
                                         arg("chunks", fmt::join(chunks, ", ")));
  const std::string recompute =
      fmt::format("activation_checkpoint.{}AC.Config()",
                  layout.recompute == Recompute::full ? "Full" : "Selective");
  return fmt::format(
      kRecipe, arg("quantization", layout.precision == DataType::fp8 ? ", quantization" : ""),
      arg("module", flavour.module), arg("model", registry_arguments(job.model, layout, flavour)),
      arg("loss", layout.fused_loss ? "loss.ChunkedLossWrapper.Config(loss_fn=cross_entropy)"
                                    : "cross_entropy"),
      arg("recompute", layout.recompute == Recompute::none ? "None" : recompute),
      arg("stages", layout.pp > 1 ? stages : ""));
}

const char* schedule_name(const Layout& layout) {
  if (layout.schedule == Schedule::zero_bubble) return "InterleavedZeroBubble";
  return layout.virtual_stages > 1 ? "Interleaved1F1B" : "1F1B";
}

constexpr KeyFlag kTorchtitanFlags[] = {
    {Key::tp, "--parallelism.tensor_parallel_degree"},
    {Key::cp, "--parallelism.context_parallel_degree", true},
    {Key::ep, "--parallelism.expert_parallel_degree", true},
    {Key::pp, "--parallelism.pipeline_parallel_degree", true},
    {Key::seq_len, "--training.max_context_length"},
    {Key::compile, "--compile.enable"},
    {Key::tp_overlap, "--compile.enable_async_tensor_parallel"}};

void add_degrees(CommandLine& line, const Layout& layout) {
  const Count copies = layout.replicas() / layout.shard_group;
  line.start_line();
  // Weights are sharded over the context-parallel ranks as well.
  line.add("--parallelism.data_parallel_shard_degree", layout.shard_group / layout.cp);
  line.add_if(copies > 1, "--parallelism.data_parallel_replicate_degree", copies);
  add_flags(line, kTorchtitanFlags, layout);
  line.add_if(layout.tp > 1 && !layout.sequence_parallel,
              "--parallelism.no_enable_sequence_parallel");
  if (layout.pp == 1) return;
  line.add("--parallelism.pipeline_parallel_schedule", schedule_name(layout));
  line.add("--parallelism.num_pp_microbatches", layout.micro_batches());
}

void add_training(CommandLine& line, const Layout& layout) {
  line.start_line();
  line.add("--training.num_tokens_per_microbatch_per_dp_rank", layout.micro_batch * layout.seq_len);
  line.add("--training.num_tokens_per_train_step", layout.global_batch * layout.seq_len);
  line.add_if(layout.precision == DataType::fp32, "--training.mixed_precision_param", "float32");
  line.add_if(layout.optimizer_dtype == DataType::bf16, "--optimizer.implementation",
              "fused_opt_states_bf16");
  // The estimate has no graphs, and pipelines and expert parallelism refuse them.
  line.add("--training.disable_cuda_graphs");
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
  const Count parts = (layout.sequence_parallel || layout.deepep ? layout.tp : 1) *
                      (layout.cp > 1 ? 2 * layout.cp : 1);
  if (!divides(parts, layout.micro_batch * layout.seq_len))
    return "needs a micro-batch whose tokens divide evenly among tp and 2 × cp ranks";
  if (layout.cp > 1 && model.mtp_layers > 0) return "has no context parallelism for MTP layers";
  if (layout.tp_overlap && !layout.compile) return "needs compile for tp_overlap";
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
  line.add_unquoted(R"(--config run --hf_assets_path "$TOKENIZER")");
  add_degrees(line, layout);
  add_training(line, layout);
  launch.command = line.text();

  const std::optional<Flavour> flavour = registered_flavour(job.model);
  launch.files = {{fmt::format("{}.py", kRecipeModule),
                   recipe(job, layout, flavour.value_or(Flavour{"YOUR_MODEL", "YOUR_FLAVOUR"}))}};
  if (!flavour) {
    launch.notes.emplace_back(
        "No flavour of torchtitan's llama3, qwen3, deepseek_v3 or gpt_oss has this shape. Add one "
        "to a model_registry under torchtitan/models, and name it in the recipe in place of "
        "YOUR_MODEL and YOUR_FLAVOUR.");
  } else if (layout.seq_len > flavour->length) {
    launch.notes.push_back(fmt::format(
        "The rotary table of {} {} ends at {} tokens: raise its max_context_length to {}.",
        flavour->module, flavour->name, flavour->length, layout.seq_len));
  }
  launch.notes.emplace_back(
      "Save the recipe where you run the command. The data and learning rate in it, and the "
      "tokenizer's folder (TOKENIZER), are yours to set.");
  return launch;
}

const RegisteredAdapter kTorchtitan({.name = "torchtitan",
                                     .check = torchtitan_obstacle,
                                     .write = torchtitan_launch,
                                     .stack = "torchtitan-recipe"});

}  // namespace
}  // namespace flopcast
