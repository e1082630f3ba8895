// A layer is a list of sublayers. Each is a residual branch, with its own sizes.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/base/names.h"
#include "core/model/ops/recurrence.h"

namespace flopcast {

/// A norm on queries and keys, with one weight for all heads or with weights for each.
enum class QkNorm { none, shared, per_head };
constexpr auto names(QkNorm) { return spelt("none", "shared", "per_head"); }

/// Where attention's values come from.
enum class Values { own, from_keys, keys };
constexpr auto names(Values) { return spelt("own", "from_keys", "keys"); }

/// Which keys a query sees beside those in its window.
struct Sparsity {
  Count top_k = 0;        ///< The most of them; 0 for all.
  Count index_heads = 0;  ///< Of the indexer that chooses; 0 where an earlier layer's does.
  Count index_dim = 0;
  bool weighs_index_heads = false;
  Count compression = 0;    ///< The tokens that are pooled into one key.
  bool overlaps = false;    ///< Each key pools the tokens of the key before it too.
  Count index_pooling = 0;  ///< The same, where only the indexer's keys are pooled.

  bool operator==(const Sparsity&) const = default;
};

/// Multi-head or grouped-query attention; MLA where kv_lora_rank is not 0.
struct SelfAttention {
  Count heads = 0;
  Count kv_heads = 0;
  Count head_dim = 0;  ///< Of queries and keys.
  Count v_head_dim = 0;
  Count rope_head_dim = 0;  ///< The part of head_dim that rotary positions turn.
  Count q_lora_rank = 0;
  Count kv_lora_rank = 0;
  Count window = 0;  ///< Of sliding-window attention; else 0.
  bool causal = true;
  bool qkv_bias = false;
  bool output_bias = false;
  QkNorm qk_norm = QkNorm::none;
  bool sinks = false;
  bool gated = false;
  bool dropout = false;
  bool gate_per_head = false;
  Values values = Values::own;
  bool shares_kv = false;   ///< It reads an earlier layer's keys and values.
  Count output_groups = 0;  ///< Of heads, each narrowed to output_rank before the output's GEMM.
  Count output_rank = 0;
  Sparsity sparsity;

  bool operator==(const SelfAttention&) const = default;
};

/// Keys and values come from the encoder's output or from images, which every layer shares.
struct CrossAttention {
  SelfAttention sizes;

  bool operator==(const CrossAttention&) const = default;
};

struct LinearAttention {
  Update update = Update::gated_delta;
  Count key_heads = 0;
  Count value_heads = 0;
  Count key_dim = 0;
  Count value_dim = 0;
  Count convolution = 0;  ///< The tokens that it spans.
  Count gate_rank = 0;    ///< Of the output's gate, if it is low.

  bool operator==(const LinearAttention&) const = default;
};

/// Mamba-2, or Mamba where dt_rank is not 0. That has a head for each channel.
struct Mamba {
  Count heads = 0;
  Count head_dim = 1;
  Count groups = 1;
  Count state = 0;
  Count convolution = 0;
  Count dt_rank = 0;
  bool bias = false;
  bool convolution_bias = true;
  bool norm = true;

  bool operator==(const Mamba&) const = default;
};

/// A depthwise convolution between two gates.
struct ShortConvolution {
  Count span = 0;
  bool bias = false;

  bool operator==(const ShortConvolution&) const = default;
};

/// Mixes in the layer's own embedding of each token.
struct LayerEmbedding {
  Count width = 0;

  bool operator==(const LayerEmbedding&) const = default;
};

struct Mlp {
  Count ffn_hidden = 0;
  bool gated = true;
  bool bias = false;
  bool activation_dropout = false;

  bool operator==(const Mlp&) const = default;
};

struct Moe {
  Count experts = 0;
  Count top_k = 0;
  Mlp expert;
  Mlp shared;  ///< Of width 0 if there is no shared expert.
  bool shared_gate = false;
  bool router_bias = false;
  Count latent = 0;        ///< The width in which tokens travel and experts work, if it is less.
  Count idle_experts = 0;  ///< Further choices of the router, which pass a token on as it is.

  bool operator==(const Moe&) const = default;
};

using Sublayer = std::variant<SelfAttention, CrossAttention, LinearAttention, Mamba,
                              ShortConvolution, Mlp, Moe, LayerEmbedding>;

/// A module that a family has beyond its sublayers. No GPU holds less than all of it.
struct Part {
  enum Kind { gemm, table, norm, convolution, weights };
  std::string name;
  Kind kind = gemm;
  Count first = 0;   ///< A GEMM's inputs, a table's rows, or else the width.
  Count second = 0;  ///< A GEMM's outputs, a table's width, or a convolution's span.
  bool bias = false;
  Count times = 1;

  bool operator==(const Part&) const = default;
};

/// Where a layer's norms stand, beside its two branches: attention and the MLP.
enum class NormPlace {
  before,     ///< On each branch's input.
  after,      ///< On each branch's output.
  around,     ///< On both.
  shared,     ///< One, on the input that both branches read.
  on_stream,  ///< After each residual sum.
};
constexpr auto names(NormPlace) {
  return spelt("before", "after", "around", "shared", "on_stream");
}

enum class Stack { only, encoder, decoder };

struct Layer {
  std::vector<Sublayer> sublayers;
  Stack stack = Stack::only;
  NormPlace norm_place = NormPlace::before;
  bool has_twin_mixers = false;  ///< The first two sublayers share a norm and a residual sum.
  std::vector<Part> parts;

  bool operator==(const Layer&) const = default;

  /// Its first sublayer of a kind, or null.
  template <class Kind>
  const Kind* find() const {
    for (const Sublayer& sublayer : sublayers) {
      if (const Kind* found = std::get_if<Kind>(&sublayer)) return found;
    }
    return nullptr;
  }
  template <class Kind>
  bool has() const {
    return find<Kind>() != nullptr;
  }
  Count window() const { return has<SelfAttention>() ? find<SelfAttention>()->window : 0; }
};

/// A model's layers, with those that are alike held once.
class Layers {
 public:
  void push_back(const Layer& layer);

  Count size() const { return std::ssize(order_); }
  const Layer& operator[](Count position) const { return distinct_[order_[position]]; }
  const std::vector<Layer>& distinct() const { return distinct_; }
  /// The place in distinct() of each layer, first to last.
  const std::vector<int>& order() const { return order_; }

  template <class Kind>
  Count count() const {
    Count found = 0;
    for (const int place : order_) found += distinct_[place].template has<Kind>() ? 1 : 0;
    return found;
  }
  /// So many layers, in the same pattern stretched or squeezed.
  Layers resampled(Count layers) const;

 private:
  std::vector<Layer> distinct_;
  std::vector<int> order_;
};

}  // namespace flopcast
