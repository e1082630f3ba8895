#include "core/model/traits.h"

#include <fmt/core.h>

#include "core/model/limits.h"

namespace flopcast {
namespace {

constexpr Range kHeadWidth{1, 1 << 14};
constexpr Range kSpan{1, 1024};

enum class Mixer {
  attention,
  none,
  gated_delta,
  kimi_delta,
  lightning,
  mamba,
  mamba2,
  convolution
};
constexpr auto names(Mixer) {
  return spelt("attention", "none", "gated_delta", "kimi_delta", "lightning", "mamba", "mamba2",
               "convolution");
}

// Reads the number of groups that so many heads are divided into.
Count groups_of(Count heads, const Traits& traits, std::string_view trait, Count if_null) {
  const Count groups = traits.size(trait, kHeads, if_null);
  if (groups > 0 && heads % groups != 0) {
    traits.get(trait).fail(
        fmt::format("{} does not divide the {} heads; use a divisor", groups, heads));
  }
  return groups;
}

void read_heads(const Traits& traits, Count hidden, SelfAttention& own) {
  if (!traits.has("head_dim") && hidden % own.heads != 0) {
    traits.get("heads").fail(
        fmt::format("{} does not divide the hidden size of {}; use a divisor, or give head_dim",
                    own.heads, hidden));
  }
  own.head_dim = traits.size("head_dim", kWidth, hidden / own.heads);
  own.v_head_dim = traits.size("v_head_dim", kWidth, own.head_dim);
  own.q_lora_rank = traits.size("q_lora_rank", kWidthOrNone, 0);
  own.kv_lora_rank = traits.flag("mla") ? traits.size("kv_lora_rank", kWidth) : 0;
  own.kv_heads = groups_of(own.heads, traits, "kv_heads", own.heads);
  const auto rotated = static_cast<Count>(traits.fraction("rotary_fraction", 1) * own.head_dim);
  own.rope_head_dim = traits.size("rope_head_dim", {0, 1.0 * own.head_dim}, rotated);
}

Sparsity read_sparsity(const Traits& traits) {
  Sparsity sparsity{.top_k = traits.size("sparse_top_k", kLengthOrNone, 0),
                    .compression = traits.size("compression", {0, 1 << 16}, 0)};
  sparsity.overlaps = sparsity.compression > 0 && traits.flag("compression_overlap");
  if (sparsity.top_k > 0) sparsity.index_heads = traits.size("index_heads", {0, kHeads.most});
  if (sparsity.index_heads == 0) return sparsity;
  sparsity.index_dim = traits.size("index_dim", kHeadWidth);
  sparsity.index_pooling = traits.size("index_pooling", {0, 1 << 16}, 0);
  sparsity.weighs_index_heads = !traits.flag("index_without_weights");
  return sparsity;
}

SelfAttention read_attention(const Traits& traits, Count hidden, bool causal) {
  SelfAttention own{.heads = traits.size("heads", kHeads), .causal = causal};
  read_heads(traits, hidden, own);
  own.window = traits.size("sliding_window", kLengthOrNone, 0);
  own.qkv_bias = traits.flag("qkv_bias");
  own.output_bias = traits.flag("output_bias");
  own.qk_norm = traits.choice("qk_norm", QkNorm::none);
  own.sinks = traits.flag("sinks");
  own.gate_per_head = traits.flag("gate_per_head");
  own.gated = traits.flag("gated_attention") || own.gate_per_head;
  own.dropout = traits.fraction("attention_dropout", 0) > 0;
  own.values = traits.choice("values", Values::own);
  own.shares_kv = traits.flag("shares_kv");
  if (own.shares_kv && own.kv_lora_rank > 0)
    traits.get("shares_kv").fail("is not supported beside MLA; leave it out");
  own.output_groups = groups_of(own.heads, traits, "output_groups", 0);
  if (own.output_groups > 0) own.output_rank = traits.size("output_rank", kHeadWidth);
  own.sparsity = read_sparsity(traits);
  return own;
}

LinearAttention read_linear_attention(const Traits& traits, Update update) {
  LinearAttention own{update, traits.size("linear_key_heads", kHeads)};
  own.value_heads = traits.size("linear_value_heads", kHeads, own.key_heads);
  own.key_dim = traits.size("linear_key_dim", kHeadWidth);
  own.value_dim = traits.size("linear_value_dim", kHeadWidth, own.key_dim);
  own.convolution = update == Update::decay ? 0 : traits.size("linear_convolution", kSpan, 4);
  own.gate_rank = traits.size("linear_gate_rank", {0, kHeadWidth.most}, 0);
  return own;
}

Mamba read_mamba(const Traits& traits, bool has_heads) {
  Mamba own{.state = traits.size("mamba_state", kHeadWidth),
            .convolution = traits.size("mamba_convolution", kSpan, 4),
            .bias = traits.flag("mamba_bias"),
            .convolution_bias = !traits.flag("mamba_without_convolution_bias"),
            .norm = has_heads && !traits.flag("mamba_without_norm")};
  if (has_heads) {
    own.heads = traits.size("mamba_heads", kHeads);
    own.head_dim = traits.size("mamba_head_dim", kHeadWidth);
    own.groups = groups_of(own.heads, traits, "mamba_groups", 1);
  } else {
    own.heads = traits.size("mamba_width", kWidth);
    own.dt_rank = traits.size("mamba_dt_rank", kWidth);
  }
  return own;
}

Sublayer read_recurrent_mixer(const Traits& traits, Mixer mixer) {
  if (mixer == Mixer::convolution)
    return ShortConvolution{traits.size("convolution", kSpan), traits.flag("convolution_bias")};
  if (is_among(mixer, Mixer::mamba, Mixer::mamba2))
    return read_mamba(traits, mixer == Mixer::mamba2);
  if (mixer == Mixer::lightning) return read_linear_attention(traits, Update::decay);
  return read_linear_attention(
      traits, mixer == Mixer::kimi_delta ? Update::kimi_delta : Update::gated_delta);
}

Mlp read_mlp(const Traits& traits, Count width) {
  return {width, traits.flag("gated_mlp"), traits.flag("mlp_bias"),
          traits.fraction("activation_dropout", 0) > 0};
}

Moe read_moe(const Traits& traits) {
  Moe moe{.experts = traits.size("experts", {1, kExpertsOrNone.most}),
          .idle_experts = traits.size("idle_experts", kExpertsOrNone, 0)};
  moe.top_k = traits.size("top_k", {1, 1.0 * (moe.experts + moe.idle_experts)});
  moe.expert = {traits.size("expert_ffn_hidden", kWidth), traits.flag("gated_mlp"),
                traits.flag("expert_bias")};
  moe.shared = read_mlp(traits, traits.size("shared_expert_ffn", kWidthOrNone, 0));
  moe.shared_gate = traits.flag("shared_expert_gate");
  moe.router_bias = traits.flag("router_bias");
  moe.latent = traits.size("expert_latent", kWidthOrNone, 0);
  return moe;
}

}  // namespace

Layer read_layer(const Traits& traits, Count hidden, bool causal) {
  Layer layer{.norm_place = traits.choice("norm_place", NormPlace::before)};
  std::vector<Sublayer>& sublayers = layer.sublayers;
  const Mixer mixer = traits.choice("mixer", Mixer::attention);
  if (!is_among(mixer, Mixer::attention, Mixer::none)) {
    sublayers.push_back(read_recurrent_mixer(traits, mixer));
    layer.has_twin_mixers = traits.flag("beside_attention");
  }
  if (mixer == Mixer::attention || layer.has_twin_mixers)
    sublayers.emplace_back(read_attention(traits, hidden, causal));
  if (traits.flag("cross_attention"))
    sublayers.emplace_back(CrossAttention{read_attention(traits, hidden, causal)});
  if (traits.flag("expert_layer")) {
    sublayers.emplace_back(read_moe(traits));
  } else if (!traits.flag("without_mlp")) {
    sublayers.emplace_back(read_mlp(traits, traits.size("ffn_hidden", kWidth)));
  }
  if (const Count width = traits.size("per_layer_embedding", {0, kHeadWidth.most}, 0); width > 0)
    sublayers.emplace_back(LayerEmbedding{width});
  return layer;
}

}  // namespace flopcast
