#include "workload/transformer.h"

#include <algorithm>

namespace flopcast {
namespace {

class BlockBuilder {
 public:
  BlockBuilder(const Transformer& model, std::string name)
      : model_(model), block_{std::move(name)} {}

  Block done() { return std::move(block_); }

  void input() {
    add("tokens", Embedding{model_.vocab, model_.hidden, true});
    if (model_.positions == Positions::learned) {
      add("positions", Embedding{model_.context_length, model_.hidden});
    }
  }

  void layer(LayerKind kind) {
    module_ = "attention.";
    norm("norm", model_.hidden);
    attention(kind.mixer);
    residual();

    module_ = "mlp.";
    norm("norm", model_.hidden);
    in_mlp_ = true;
    if (kind.experts) {
      experts();
    } else {
      mlp("", model_.ffn_hidden);
    }
    in_mlp_ = false;
    residual();
    module_ = "";
  }

  void head(bool tied) {
    norm("norm", model_.hidden);
    add("head", Head{model_.hidden, model_.vocab, tied});
  }

  // Joins the stream with the next token's embedding, and predicts one token further.
  void prediction_layer() {
    norm("stream_norm", model_.hidden);
    norm("token_norm", model_.hidden);
    add("join", Linear{2 * model_.hidden, model_.hidden});
    layer(model_.layers.back());
    head(true);
  }

 private:
  template <class Kind>
  void add(const std::string& name, Kind what) {
    block_.operators.push_back({module_ + name, what, in_mlp_});
  }

  void norm(const std::string& name, Count width) {
    const Elementwise kind = model_.rms_norm ? Elementwise::rms_norm : Elementwise::layer_norm;
    add(name, Pointwise{kind, width, false, model_.rms_norm ? width : 2 * width});
  }

  void residual() {
    if (model_.dropout) add("dropout", Pointwise{Elementwise::dropout, model_.hidden});
    add("residual", Pointwise{Elementwise::residual, model_.hidden});
  }

  void attention(Mixer mixer) {
    Attention core{.heads = model_.heads,
                   .kv_heads = model_.kv_heads,
                   .qk_dim = model_.head_dim,
                   .v_dim = model_.v_head_dim,
                   .window = mixer == Mixer::sliding ? model_.sliding_window : 0,
                   .dropout = model_.dropout};
    if (model_.kv_lora_rank > 0) {
      latent_projections(core);
    } else {
      grouped_projections(core);
    }
    if (model_.positions == Positions::rotary) {
      const Count width = (core.heads + core.kv_heads) * core.qk_dim;
      add("rotary", Pointwise{Elementwise::rotary, width, true});
    }
    add("core", core);
    add("output", Linear{core.heads * core.v_dim, model_.hidden, Split::row, model_.output_bias});
  }

  void grouped_projections(Attention& core) {
    core.cached_per_token = core.kv_heads * (core.qk_dim + core.v_dim);
    const Count outputs = core.heads * core.qk_dim + core.cached_per_token;
    add("qkv", Linear{model_.hidden, outputs, Split::column, model_.qkv_bias, 3});
  }

  void latent_projections(Attention& core) {
    core.kv_heads = core.heads;
    core.cached_per_token = model_.kv_lora_rank + model_.rope_head_dim;
    const Count queries = core.heads * core.qk_dim;
    if (model_.q_lora_rank > 0) {
      add("q_down", Linear{model_.hidden, model_.q_lora_rank, Split::none, model_.qkv_bias});
      norm("q_norm", model_.q_lora_rank);
      add("q_up", Linear{model_.q_lora_rank, queries, Split::column});
    } else {
      add("q", Linear{model_.hidden, queries, Split::column});
    }
    add("kv_down", Linear{.inputs = model_.hidden,
                          .outputs = core.cached_per_token,
                          .bias = model_.qkv_bias,
                          .shares_input = true});
    norm("kv_norm", model_.kv_lora_rank);
    const Count per_head = core.qk_dim - model_.rope_head_dim + core.v_dim;
    add("kv_up", Linear{model_.kv_lora_rank, core.heads * per_head, Split::column});
  }

  void mlp(const std::string& prefix, Count ffn, bool shares_input = false) {
    const Count parts = model_.gated_mlp ? 2 : 1;
    add(prefix + "up",
        Linear{model_.hidden, parts * ffn, Split::column, model_.mlp_bias, parts, shares_input});
    add(prefix + "activation",
        Pointwise{model_.gated_mlp ? Elementwise::gate : Elementwise::activation, ffn, true});
    add(prefix + "down", Linear{ffn, model_.hidden, Split::row, model_.mlp_bias});
  }

  void experts() {
    add("router", Linear{model_.hidden, model_.experts});
    add("experts", Experts{model_.experts, model_.top_k, model_.hidden, model_.expert_ffn_hidden,
                           model_.gated_mlp, model_.mlp_bias});
    if (model_.shared_expert_ffn > 0) mlp("shared.", model_.shared_expert_ffn, true);
  }

  const Transformer& model_;
  Block block_;
  std::string module_;
  bool in_mlp_ = false;
};

std::string layer_name(LayerKind kind) {
  const std::string mixer = kind.mixer == Mixer::sliding  ? "sliding_"
                            : kind.mixer == Mixer::linear ? "linear_"
                                                          : "";
  return mixer + (kind.experts ? "expert_layer" : "layer");
}

}  // namespace

Workload build_workload(const Transformer& model) {
  Workload workload{.name = model.name,
                    .width = model.hidden,
                    .context_length = model.context_length,
                    .positions = model.positions == Positions::learned ? model.context_length : 0};
  // Blocks of one name are alike, so each is built once.
  const auto block = [&](const std::string& name, auto build) {
    const auto found = std::ranges::find(workload.blocks, name, &Block::name);
    const int index = static_cast<int>(found - workload.blocks.begin());
    if (found == workload.blocks.end()) {
      BlockBuilder builder(model, name);
      build(builder);
      workload.blocks.push_back(builder.done());
    }
    return index;
  };
  block("input", [](BlockBuilder& builder) { builder.input(); });
  for (const LayerKind kind : model.layers) {
    workload.layers.push_back(
        block(layer_name(kind), [&](BlockBuilder& builder) { builder.layer(kind); }));
  }
  for (Count i = 0; i < model.mtp_layers; ++i) {
    workload.layers.push_back(
        block("prediction_layer", [](BlockBuilder& builder) { builder.prediction_layer(); }));
  }
  block("output", [&](BlockBuilder& builder) { builder.head(model.tied_embeddings); });
  return workload;
}

}  // namespace flopcast
