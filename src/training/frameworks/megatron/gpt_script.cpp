#include "training/frameworks/megatron/gpt_script.h"

#include <algorithm>

#include "core/base/text.h"

namespace flopcast {
namespace {

// Flags give one size to all layers, but for the window and the indexer.
bool differs_in_size(const Layer& layer, const Transformer& model) {
  const auto sizes = [](SelfAttention own) {
    own.window = own.sparsity.index_heads = own.sparsity.index_dim = own.sparsity.index_pooling = 0;
    own.sparsity.weighs_index_heads = false;
    return own;
  };
  return (layer.has<SelfAttention>() &&
          sizes(*layer.find<SelfAttention>()) != sizes(model.attention())) ||
         (layer.has<Mlp>() && *layer.find<Mlp>() != model.mlp()) ||
         (layer.has<Moe>() && *layer.find<Moe>() != model.moe());
}

bool has_further_modules(const Layer& layer) {
  return std::ranges::count(layer.parts, Part::weights, &Part::kind) < std::ssize(layer.parts);
}

}  // namespace

bool has_linear_biases(const Transformer& model) {
  return model.attention().qkv_bias && model.attention().output_bias &&
         (model.mlp().bias || !model.has_dense_mlp()) &&
         (model.moe().expert.bias || !model.has_experts());
}

std::vector<std::string> traits_beyond_gpt(const Transformer& model) {
  std::vector<std::string> traits;
  const auto note = [&](bool present, const char* trait) {
    if (present) traits.emplace_back(trait);
  };
  const bool some_biases =
      model.attention().output_bias || model.mlp().bias || model.moe().expert.bias;
  note(!model.causal || model.layers[0].stack != Stack::only, "encoder");
  const auto in_a_layer = [&](auto test) {
    return std::ranges::any_of(model.layers.distinct(), test);
  };
  note(in_a_layer([](const Layer& layer) { return layer.norm_place != NormPlace::before; }) ||
           model.input.norm || !model.output.norm,
       "placing of norms");
  note(in_a_layer([&](const Layer& layer) { return differs_in_size(layer, model); }),
       "layers of different sizes");
  note(model.attention().values != Values::own || model.attention().gate_per_head ||
           model.attention().output_groups > 0 || model.first<CrossAttention>().sizes.heads > 0,
       "kind of attention");
  note(model.layers.count<ShortConvolution>() > 0, "short convolutions");
  note(model.first<LinearAttention>().update != Update::gated_delta, "kind of linear attention");
  note(in_a_layer(
           [](const Layer& layer) { return layer.has<Mamba>() || layer.sublayers.size() < 2; }),
       kHybridLayers);
  note(in_a_layer([](const Layer& layer) {
         return layer.has<SelfAttention>() && layer.find<SelfAttention>()->sparsity != Sparsity();
       }),
       kSparseAttention);
  note(model.streams > 1, "hyper-connections");
  note(model.moe().idle_experts > 0, "idle experts");
  note(model.images.count > 0, "vision tower");
  note(model.first<LayerEmbedding>().width > 0 || in_a_layer(has_further_modules),
       "further modules");
  note(!model.norms.weight || (!model.norms.rms && !model.norms.bias), "kind of norm");
  note(model.attention().qk_norm == QkNorm::per_head, "norm across the heads of queries and keys");
  note(model.input.positions == Positions::none && model.first<Mamba>().heads == 0,
       "kind of positions");
  note(some_biases && !has_linear_biases(model), "biases on only some GEMMs");
  note(model.attention().kv_lora_rank == 0 &&
           model.attention().v_head_dim != model.attention().head_dim,
       "width of values");
  note(model.input.width != 0 && model.input.width != model.hidden, "embedding's width");
  note(!model.output.language_head || model.output.head_transform || model.output.head_bias,
       "head");
  return traits;
}

void add_gpt_script(CommandLine& line, const std::vector<std::string>& traits,
                    std::vector<std::string>& notes, const char* script) {
  line.start_line();
  line.add_unquoted(traits.empty() ? script : R"("$TRAINING_SCRIPT")");
  if (traits.empty()) return;
  notes.push_back(
      fmt::format("{} has no flags for this model's {}: set TRAINING_SCRIPT to a "
                  "script that takes the same flags and builds the model.",
                  script, listed(traits)));
}

void add_gpt_shape(CommandLine& line, const Transformer& model, const Layout& layout) {
  const bool learned = model.input.positions == Positions::learned;
  line.add("--num-layers", model.layers.size());
  line.add("--hidden-size", model.hidden);
  line.add_if(model.any_mlp().ffn_hidden > 0, "--ffn-hidden-size", model.any_mlp().ffn_hidden);
  line.add("--num-attention-heads", std::max<Count>(model.attention().heads, layout.tp));
  line.add_if(model.attention().heads > 0, "--kv-channels", model.attention().v_head_dim);
  line.add("--max-position-embeddings",
           std::max(layout.seq_len, learned ? model.context_length : 0));
  if (model.input.positions == Positions::rotary && model.attention().kv_lora_rank == 0 &&
      model.attention().rope_head_dim < model.attention().head_dim) {
    line.add("--rotary-percent",
             1.0 * model.attention().rope_head_dim / model.attention().head_dim);
  }
  line.add_if(!has_linear_biases(model), "--disable-bias-linear");
  line.add_if(!model.output.tied_embeddings, "--untie-embeddings-and-output-weights");
  line.add_if(!model.dropout, "--hidden-dropout", 0);
  line.add_if(!model.attention().dropout, "--attention-dropout", 0);
}

void add_gpt_batch(CommandLine& line, const Layout& layout) {
  line.start_line();
  add_flags(line, kGptBatchFlags, layout);
  line.add_if(unquantised(layout.precision) == DataType::bf16, "--bf16");
  line.add_if(layout.precision == DataType::fp16, "--fp16");
}

}  // namespace flopcast
