// Turns a transformer into blocks, operator by operator.
#include "core/model/transformer.h"

#include <algorithm>
#include <cmath>
#include "core/model/trace.h"
#include "core/model/vision.h"

namespace flopcast {
namespace {

class BlockBuilder {
 public:
  explicit BlockBuilder(const Transformer& model) : model_(model) {}

  std::vector<Operator> done() { return std::move(operators_); }

  BlockBuilder& input() {
    if (model_.vocab > 0) add("tokens", Embedding{model_.vocab, embedding_width(), true});
    if (embedding_width() != model_.hidden)
      add("project", Linear{embedding_width(), model_.hidden});
    if (model_.input.positions == Positions::learned) {
      add("positions",
          Embedding{model_.context_length + model_.input.reserved_positions, model_.hidden});
    }
    if (model_.input.position_buckets > 0) {
      add("encoder_position_bias",
          Embedding{model_.input.position_buckets, model_.attention().heads});
      add("decoder_position_bias",
          Embedding{model_.input.position_buckets, model_.attention().heads});
    }
    if (model_.input.token_types > 0)
      add("token_types", Embedding{model_.input.token_types, model_.hidden});
    if (model_.input.untied_copies > 0)
      add("untied_copies", Embedding{model_.input.untied_copies, 1});
    if (model_.input.norm) norm("norm", model_.hidden);
    if (const Count width = model_.first<LayerEmbedding>().width; width > 0) {
      const Count all = model_.layers.size() * width;
      add("per_layer.tokens", Embedding{model_.input.per_layer_vocab, all, true});
      add("per_layer.project", Linear{model_.hidden, all});
      norm("per_layer.norm", all, width, false);
    }
    return parts(model_.input.parts);
  }

  BlockBuilder& layer(const Layer& layer) {
    place_ = layer.norm_place;
    for (std::size_t i = 0; i < layer.sublayers.size(); ++i) {
      is_second_twin_ = layer.has_twin_mixers && i == 1;
      const bool closes = !layer.has_twin_mixers || i > 0;
      std::visit([&](const auto& own) { branch(own, closes); }, layer.sublayers[i]);
    }
    return parts(layer.parts);
  }

  BlockBuilder& parts(const std::vector<Part>& parts) {
    for (const Part& part : parts) {
      for (Count i = 0; i < part.times; ++i) add_part(part);
    }
    return *this;
  }

  // Joins the stream with the next token's embedding, and predicts one token further.
  BlockBuilder& prediction_layer() {
    norm("stream_norm", model_.hidden);
    norm("token_norm", model_.hidden);
    add("join", Linear{2 * model_.hidden, model_.hidden});
    // Where a layer is only a mixer or only an MLP, it takes one of each.
    Layer last = model_.layers[model_.layers.size() - 1];
    if (last.sublayers.size() == 1 && !last.has<SelfAttention>() && model_.attention().heads > 0)
      last.sublayers.insert(last.sublayers.begin(), model_.attention());
    layer(last);
    norm("norm", model_.hidden);
    language_head(true);
    return *this;
  }

  BlockBuilder& output() {
    if (model_.layers[0].stack == Stack::encoder && model_.output.norm)
      norm("encoder_norm", model_.hidden);
    if (model_.streams > 1) weigh_streams(model_.streams, 1);
    parts(model_.output.parts);
    if (model_.output.norm) norm("norm", model_.hidden);
    if (model_.output.pooler) {
      add("pooler",
          Linear{.inputs = model_.hidden, .outputs = model_.hidden, .bias = true, .rows = 1});
    }
    if (model_.output.labels > 0) {
      add("classifier", Linear{.inputs = model_.hidden,
                               .outputs = model_.output.labels,
                               .bias = true,
                               .rows = model_.output.labels_per_token ? 0 : 1});
    }
    if (model_.output.language_head) language_head(model_.output.tied_embeddings);
    return *this;
  }

 private:
  template <class Kind>
  void add(const std::string& name, Kind what) {
    operators_.push_back({module_ + name, what, in_mlp_});
  }

  Count embedding_width() const {
    return model_.input.width > 0 ? model_.input.width : model_.hidden;
  }

  void norm(const std::string& name, Count width) { norm(name, width, width, false); }

  void norm(const std::string& name, Count width, Count weights, bool sharded) {
    const Elementwise kind = model_.norms.rms ? Elementwise::rms_norm : Elementwise::layer_norm;
    const Count biases = model_.norms.bias && !model_.norms.rms ? weights : 0;
    add(name, Pointwise{kind, width, sharded, model_.norms.weight ? weights + biases : 0, 1,
                        model_.habits.norm});
  }

  void add_part(const Part& part) {
    const Count biases = !part.bias ? 0 : part.first;
    switch (part.kind) {
      case Part::gemm:
        return add(part.name, Linear{part.first, part.second, Split::none, part.bias});
      case Part::table:
        return add(part.name, Embedding{part.first, part.second});
      case Part::norm:
        return add(part.name, Pointwise{part.bias ? Elementwise::layer_norm : Elementwise::rms_norm,
                                        part.first, false, part.first + biases});
      case Part::convolution:
        return add(part.name, Pointwise{Elementwise::convolution, part.first, false,
                                        part.first * part.second + biases, part.second});
      case Part::weights:
        return add(part.name, Pointwise{Elementwise::activation, 0, false, part.first});
    }
  }

  // Each token's streams give the factors with which they are mixed, and are summed into one.
  void weigh_streams(Count factors, Count scales) {
    const Count all = model_.streams * model_.hidden;
    add("streams.norm", Pointwise{Elementwise::rms_norm, all});
    if (model_.hyper_connections)
      add("streams.factors", Linear{.inputs = all,
                                    .outputs = factors,
                                    .bias = true,
                                    .shares_input = true,
                                    .role = Role::router});
    add("streams.sum",
        Pointwise{Elementwise::activation, all / 2, false, model_.hyper_connections ? scales : 0});
  }

  template <class Kind>
  static const char* module_of() {
    if (OneOf<Kind, Mlp, Moe>) return "mlp.";
    if (OneOf<Kind, CrossAttention>) return "cross_attention.";
    if (OneOf<Kind, Mamba>) return "mamba.";
    if (OneOf<Kind, ShortConvolution>) return "convolution.";
    return OneOf<Kind, LayerEmbedding> ? "embedding." : "attention.";
  }

  // A residual branch: its body among its norms, its dropout and the sum.
  template <class Kind>
  void branch(const Kind& sublayer, bool closes) {
    using enum NormPlace;
    constexpr bool kIsMlp = OneOf<Kind, Mlp, Moe>;
    const NormPlace place = OneOf<Kind, LayerEmbedding> ? after : place_;
    const Count streams = model_.streams;
    module_ = module_of<Kind>();
    if (streams > 1 && !is_second_twin_) weigh_streams((2 + streams) * streams, 3);
    if (place != after && place != on_stream && !(kIsMlp && place == shared) && !is_second_twin_)
      norm("norm", model_.hidden);
    in_mlp_ = kIsMlp;
    body(sublayer);
    in_mlp_ = false;
    if (closes) {
      if (place == after || place == around) norm("output_norm", model_.hidden);
      if (model_.dropout) add("dropout", Pointwise{Elementwise::dropout, model_.hidden});
      add("residual", Pointwise{Elementwise::residual, streams * model_.hidden});
      if (place == on_stream) norm("norm", model_.hidden);
    }
    module_ = "";
  }

  static Attention unmasked_core(const SelfAttention& own) {
    return {.heads = own.heads,
            .kv_heads = own.kv_heads,
            .qk_dim = own.head_dim,
            .v_dim = own.v_head_dim,
            .causal = false,
            .dropout = own.dropout,
            .cached_per_token = own.kv_heads * (own.head_dim + own.v_head_dim),
            .parameters = own.sinks ? own.heads : 0};
  }

  // With no queries, it reads an input that the queries' projection saves.
  Linear qkv(const SelfAttention& own, Count queries) const {
    const Count value_dim = own.values == Values::own ? own.v_head_dim : 0;
    return {.inputs = model_.hidden,
            .outputs = queries + own.kv_heads * (own.head_dim + value_dim),
            .split = Split::column,
            .bias = own.qkv_bias,
            .parts = 1 + Count{queries > 0} + Count{value_dim > 0},
            .shares_input = queries == 0 || is_second_twin_,
            .role = Role::qkv,
            .kv_heads = own.kv_heads,
            .key_dim = own.head_dim,
            .value_dim = value_dim};
  }

  void rotary(const SelfAttention& own, Count heads) {
    if (model_.input.positions != Positions::rotary || own.rope_head_dim == 0) return;
    add("rotary", Pointwise{Elementwise::rotary, heads * own.rope_head_dim, true});
  }

  static Count gates(const SelfAttention& own) {
    return !own.gated ? 0 : own.heads * (own.gate_per_head ? 1 : own.v_head_dim);
  }

  void head_norm(const char* name, const SelfAttention& own, Count heads) {
    if (own.qk_norm == QkNorm::none || heads == 0) return;
    const Count width = heads * own.head_dim;
    norm(name, width, own.qk_norm == QkNorm::shared ? own.head_dim : width, true);
  }

  void queries_alone(const SelfAttention& own, Count outputs, bool bias) {
    if (own.q_lora_rank == 0) return add("q", Linear{model_.hidden, outputs, Split::column, bias});
    add("q_down", Linear{model_.hidden, own.q_lora_rank, Split::none, own.qkv_bias});
    norm("q_norm", own.q_lora_rank);
    add("q_up", up_projection(own.q_lora_rank, outputs));
  }

  void grouped_projections(const SelfAttention& own) {
    const Count queries = own.heads * own.head_dim + gates(own);
    const bool is_fused = !own.shares_kv && own.q_lora_rank == 0;
    if (!is_fused) queries_alone(own, queries, own.qkv_bias);
    if (!own.shares_kv) add(is_fused ? "qkv" : "kv", qkv(own, is_fused ? queries : 0));
    const Count kv_heads = own.shares_kv ? 0 : own.kv_heads;
    head_norm("q_norm", own, own.heads);
    head_norm("k_norm", own, kv_heads);
    rotary(own, own.heads + kv_heads);
  }

  static Linear up_projection(Count rank, Count outputs) {
    return {.inputs = rank, .outputs = outputs, .split = Split::column, .expands_latent = true};
  }

  void mla_projections(const SelfAttention& own, Attention& core) {
    core.kv_heads = core.heads;
    core.cached_per_token = own.kv_lora_rank + own.rope_head_dim;
    core.is_mla = own.causal;
    queries_alone(own, core.heads * core.qk_dim, false);
    if (own.gated) add("gates", Linear{model_.hidden, gates(own), Split::column, false, 1, true});
    add("kv_down", Linear{.inputs = model_.hidden,
                          .outputs = core.cached_per_token,
                          .bias = own.qkv_bias,
                          .shares_input = true});
    norm("kv_norm", own.kv_lora_rank);
    const Count per_head = core.qk_dim - own.rope_head_dim + core.v_dim;
    add("kv_up", up_projection(own.kv_lora_rank, core.heads * per_head));
    rotary(own, core.heads + 1);  // All heads share the rotated part of the key.
  }

  // A softmax over learned scores weighs the tokens that make one key.
  void compressor(const std::string& name, const Sparsity& sparsity, Count dim) {
    const Count width = (sparsity.overlaps ? 2 : 1) * dim;
    add(name + "input", Linear{model_.hidden, 2 * width, Split::none, false, 2, true});
    add(name + "pool", Pointwise{Elementwise::gate, width, false, sparsity.compression * width});
    norm(name + "norm", ceil_div(dim, sparsity.compression), dim, false);
  }

  void indexer(const SelfAttention& own) {
    const auto& [top_k, heads, dim, weighs_heads, compression, overlaps, pooling] = own.sparsity;
    const auto reading = [](Count inputs, Count outputs) {
      return Linear{.inputs = inputs, .outputs = outputs, .shares_input = true};
    };
    add("indexer.q", reading(own.q_lora_rank > 0 ? own.q_lora_rank : model_.hidden, heads * dim));
    if (compression > 0) {
      compressor("indexer.compressor.", own.sparsity, dim);
    } else {
      add("indexer.k", reading(model_.hidden, dim));
      norm("indexer.k_norm", dim);
    }
    if (weighs_heads) add("indexer.weights", reading(model_.hidden, heads));
    add("indexer.core", Indexer{heads, dim, top_k, std::max(compression, pooling)});
  }

  void body(const SelfAttention& own) {
    Attention core = unmasked_core(own);
    core.causal = own.causal;
    core.window = own.window;
    core.keeps_fused_qkv = model_.habits.keeps_fused_qkv;
    core.owns_cache = !own.shares_kv;
    core.top_k = own.sparsity.top_k;
    core.compression = own.sparsity.compression;
    own.kv_lora_rank > 0 ? mla_projections(own, core) : grouped_projections(own);
    if (own.values == Values::keys) {
      core.cached_per_token = own.kv_heads * own.head_dim;
      core.is_mla = own.kv_heads == 1;
    }
    if (core.compression > 0) compressor("compressor.", own.sparsity, own.kv_heads * own.head_dim);
    if (own.sparsity.index_heads > 0) indexer(own);
    // An encoder reads its input once, so has no KV cache.
    if (!core.causal) core.cached_per_token = 0;
    add("core", core);
    Count values = core.heads * core.v_dim;
    if (own.gated) add("gate", Pointwise{Elementwise::gate, values, true});
    if (const Count groups = own.output_groups; groups > 0) {
      add("output_down", Linear{.inputs = values / groups,
                                .outputs = groups * own.output_rank,
                                .split = Split::by_group,
                                .groups = groups});
      values = groups * own.output_rank;
    }
    add("output", Linear{values, model_.hidden, Split::row, own.output_bias});
  }

  void body(const CrossAttention& cross) {
    const SelfAttention& own = cross.sizes;
    Attention core = unmasked_core(own);
    Linear kv = qkv(own, 0);
    if (model_.vision) kv.rows = core.foreign_keys = std::max<Count>(image_tokens(model_), 1);
    add("q", Linear{model_.hidden, own.heads * own.head_dim, Split::column, own.qkv_bias});
    add("kv", kv);
    head_norm("q_norm", own, own.heads);
    head_norm("k_norm", own, own.kv_heads);
    add("core", core);
    add("output", Linear{own.heads * own.v_head_dim, model_.hidden, Split::row, own.output_bias});
  }

  void convolution(Count width, Count span, bool bias) {
    add("convolution",
        Pointwise{Elementwise::convolution, width, true, width * (span + (bias ? 1 : 0)), span});
  }

  void low_rank(const std::string& name, Count rank, Count outputs) {
    add(name + "_down", Linear{.inputs = model_.hidden, .outputs = rank, .shares_input = true});
    add(name + "_up", Linear{rank, outputs, Split::column});
  }

  void body(const LinearAttention& own) {
    const Count heads = own.value_heads;
    const Count values = heads * own.value_dim;
    const Count qkv = 2 * own.key_heads * own.key_dim + values;
    const bool is_kimi = own.update == Update::kimi_delta;
    const bool decays = own.update == Update::decay;
    // A token has a write strength and a decay for each head, which two learned constants shape.
    // Kimi's decays are as many as the numbers of a key.
    const Count rates = decays ? 0 : (is_kimi ? heads : 2 * heads);
    const Count constants = rates + (is_kimi ? heads * own.key_dim : 0);
    const Count gate = own.gate_rank > 0 ? 0 : values;
    add("input", Linear{model_.hidden, qkv + gate + rates, Split::column, false, 2});
    if (is_kimi) low_rank("decay", own.key_dim, heads * own.key_dim);
    if (own.gate_rank > 0) low_rank("gate", own.gate_rank, values);
    own.convolution > 0 ? convolution(qkv, own.convolution, false)
                        : add("activation", Pointwise{Elementwise::activation, qkv, true});
    add("core",
        Recurrence{heads, own.key_heads, own.key_dim, own.value_dim, constants, own.update});
    norm("core_norm", values, decays ? values : own.value_dim, true);
    add("gate", Pointwise{Elementwise::gate, values, true});
    add("output", Linear{values, model_.hidden, Split::row});
  }

  void body(const Mamba& own) {
    const Count inner = own.heads * own.head_dim;
    const Count keys = 2 * own.groups * own.state;
    Recurrence core{own.heads, own.groups, own.state, own.head_dim, 3 * own.heads, Update::decay};
    if (own.dt_rank == 0) {
      add("input", Linear{model_.hidden, 2 * inner + keys + own.heads, Split::column, own.bias});
      convolution(inner + keys, own.convolution, own.convolution_bias);
    } else {
      add("input", Linear{model_.hidden, 2 * inner, Split::column, own.bias});
      convolution(inner, own.convolution, own.convolution_bias);
      add("select", Linear{inner, own.dt_rank + keys, Split::row});
      add("step", Linear{own.dt_rank, inner, Split::column, true});
      core.parameters = inner * (own.state + 1);
      core.update = Update::scan;
    }
    add("core", core);
    // One kernel gates and normalises.
    add("gate", Pointwise{Elementwise::gate, inner, true, own.norm ? inner : 0});
    add("output", Linear{inner, model_.hidden, Split::row, own.bias});
  }

  void body(const ShortConvolution& own) {
    const Count width = model_.hidden;
    add("input", Linear{width, 3 * width, Split::column, own.bias});
    add("input_gate", Pointwise{Elementwise::gate, width, true});
    convolution(width, own.span, own.bias);
    add("gate", Pointwise{Elementwise::gate, width, true});
    add("output", Linear{width, width, Split::row, own.bias});
  }

  void body(const LayerEmbedding& own) {
    add("input", Linear{model_.hidden, own.width});
    add("gate", Pointwise{Elementwise::gate, own.width});
    add("output", Linear{own.width, model_.hidden});
  }

  void mlp(const Mlp& own, const std::string& prefix, bool shares_input) {
    const Count parts = own.gated ? 2 : 1;
    const Count ffn = own.ffn_hidden;
    add(prefix + "up",
        Linear{model_.hidden, parts * ffn, Split::column, own.bias, parts, shares_input});
    add(prefix + "activation",
        Pointwise{own.gated ? Elementwise::gate : Elementwise::activation, ffn, true, 0, 1,
                  own.gated ? Spelling::usual : model_.habits.activation});
    if (own.activation_dropout)
      add(prefix + "activation_dropout", Pointwise{Elementwise::dropout, ffn, true});
    add(prefix + "down", Linear{ffn, model_.hidden, Split::row, own.bias});
  }

  void body(const Mlp& own) { mlp(own, "", place_ == NormPlace::shared); }

  void body(const Moe& own) {
    add("router", Linear{.inputs = model_.hidden,
                         .outputs = own.experts + own.idle_experts,
                         .bias = own.router_bias,
                         .role = Role::router});
    const Count width = own.latent > 0 ? own.latent : model_.hidden;
    const double busy = 1.0 * own.experts / (own.experts + own.idle_experts);
    const Count top_k = std::max<Count>(std::llround(busy * own.top_k), 1);
    if (own.latent > 0)
      add("latent_down", Linear{model_.hidden, width, Split::none, own.shared.bias, 1, true});
    add("experts", Experts{own.experts, top_k, width, own.expert.ffn_hidden, own.expert.gated,
                           own.expert.bias});
    if (own.latent > 0)
      add("latent_up", Linear{width, model_.hidden, Split::none, own.shared.bias});
    if (own.shared.ffn_hidden > 0) mlp(own.shared, "shared.", true);
    if (!own.shared_gate) return;
    add("shared.score",
        Linear{.inputs = model_.hidden, .outputs = 1, .shares_input = true, .role = Role::router});
    add("shared.gate", Pointwise{Elementwise::gate, model_.hidden});
  }

  void language_head(bool tied) {
    if (model_.output.head_transform) {
      add("transform.dense", Linear{model_.hidden, model_.hidden, Split::none, true});
      add("transform.activation", Pointwise{Elementwise::activation, model_.hidden});
      norm("transform.norm", model_.hidden);
    }
    if (embedding_width() != model_.hidden)
      add("project", Linear{model_.hidden, embedding_width()});
    add("head", Head{embedding_width(), model_.vocab, tied, model_.output.head_bias});
  }

  const Transformer& model_;
  std::vector<Operator> operators_;
  std::string module_;
  NormPlace place_ = NormPlace::before;
  bool in_mlp_ = false;
  bool is_second_twin_ = false;
};

std::string kind_of_attention(const SelfAttention& own) {
  if (own.sparsity.compression > 0) return own.sparsity.top_k > 0 ? "sparse_" : "compressed_";
  if (own.sparsity.top_k > 0) return "sparse_";
  return own.window > 0 ? "sliding_" : "";
}

std::string layer_name(const Layer& layer) {
  std::string name = layer.stack == Stack::encoder   ? "encoder_"
                     : layer.stack == Stack::decoder ? "decoder_"
                                                     : "";
  const SelfAttention* attention = layer.find<SelfAttention>();
  const bool has_mlp = layer.has<Mlp>() || layer.has<Moe>();
  if (layer.has<LinearAttention>()) name += "linear_";
  if (layer.has<Mamba>()) name += "mamba_";
  if (layer.has<ShortConvolution>()) name += "convolution_";
  if (layer.has<CrossAttention>() && layer.stack == Stack::only) name += "cross_";
  if (name.empty() && attention == nullptr) name = has_mlp ? "mlp_" : "empty_";
  if (attention != nullptr) name += kind_of_attention(*attention);
  if (attention != nullptr && (!has_mlp || layer.has_twin_mixers)) name += "attention_";
  return name + (layer.has<Moe>() ? "expert_layer" : "layer");
}

}  // namespace

void Layers::push_back(const Layer& layer) {
  order_.push_back(static_cast<int>(std::ranges::find(distinct_, layer) - distinct_.begin()));
  if (order_.back() == std::ssize(distinct_)) distinct_.push_back(layer);
}

Layers Layers::resampled(Count layers) const {
  Layers other;
  for (Count i = 0; i < layers; ++i) other.push_back((*this)[i * size() / layers]);
  return other;
}

Count Transformer::sliding_window() const {
  return std::ranges::max_element(layers.distinct(), {}, &Layer::window)->window();
}

Workload build_workload(const Transformer& model) {
  if (model.trace) return model.trace->workload;
  Workload workload{.name = model.name,
                    .width = model.streams * model.hidden,
                    .context_length = model.context_length,
                    .stems = stems_of(model)};
  std::vector<Block>& blocks = workload.blocks;
  blocks.push_back({"input", BlockBuilder(model).input().done()});
  for (const Layer& layer : model.layers.distinct()) {
    std::string name = layer_name(layer);
    if (std::ranges::count(blocks, name, &Block::name) > 0)
      name += "_" + std::to_string(blocks.size());
    blocks.push_back({name, BlockBuilder(model).layer(layer).done()});
  }
  for (const int place : model.layers.order()) workload.layers.push_back(1 + place);
  workload.layers.insert(workload.layers.end(), model.mtp_layers, static_cast<int>(blocks.size()));
  if (model.mtp_layers > 0)
    blocks.push_back({"prediction_layer", BlockBuilder(model).prediction_layer().done()});
  blocks.push_back({"output", BlockBuilder(model).output().done()});
  return workload;
}

std::vector<Operator> operators_of(const std::vector<Part>& parts, const Transformer& model) {
  return BlockBuilder(model).parts(parts).done();
}

}  // namespace flopcast
