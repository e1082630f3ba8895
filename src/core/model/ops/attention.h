#pragma once

#include "core/model/ops/facts.h"

namespace flopcast {

/// The keys that a query attends to, on average over a sequence.
inline double visible_keys(Count seq_len, bool causal, Count window) {
  const double span = window > 0 && window < seq_len ? window : seq_len;
  // Under a causal mask the first queries see 1, 2, ... keys, until they see the whole span.
  return causal ? span - span * (span - 1) / (2.0 * seq_len) : span;
}

/// Softmax attention, without its projections.
struct Attention {
  static constexpr Role role = Role::mixer;
  Count heads = 0;
  Count kv_heads = 0;
  Count qk_dim = 0;
  Count v_dim = 0;
  bool causal = true;
  Count window = 0;  ///< The most keys that a query sees; 0 for all.
  bool dropout = false;
  Count cached_per_token = 0;    ///< Numbers in the KV cache.
  Count parameters = 0;          ///< Sinks and the like.
  bool is_mla = false;           ///< The KV cache holds one short vector, which every head reads.
  bool owns_cache = true;        ///< Else it reads an earlier layer's.
  Count top_k = 0;               ///< Sparse attention sees only so many keys beside its window.
  Count compression = 0;         ///< Beside its window, it sees one key for so many tokens.
  Count foreign_keys = 0;        ///< Those of cross-attention, if they are not as many as queries.
  bool keeps_fused_qkv = false;  ///< In Hugging Face's code, its values are a view of that.

  bool operator==(const Attention&) const = default;

  /// By a query, on average over a sequence. Without the mask, by the last query.
  double keys_seen(Count seq_len, bool masked) const {
    if (foreign_keys > 0) return foreign_keys;
    if (compression == 0) return visible_keys(seq_len, masked, top_k > 0 ? window + top_k : window);
    return (window > 0 ? visible_keys(seq_len, masked, window) : 0) +
           visible_keys(seq_len, masked, top_k * compression) / compression;
  }
  /// MLA's heads can all read the cached vector itself, as their key and as their value. Decoding
  /// does so, and so do sparse kernels, in which each query gathers keys of its own.
  Attention absorbed() const {
    Attention one = *this;
    one.heads = 2 * heads;
    one.kv_heads = 1;
    one.qk_dim = cached_per_token;
    one.v_dim = 0;
    return one;
  }

  Counts counts(Count seq_len) const {
    const double macs_per_key = 1.0 * seq_len * heads * (qk_dim + v_dim);
    const double keys = foreign_keys > 0 ? foreign_keys : seq_len;
    return {.parameters = parameters,
            .forward = Flops(2 * macs_per_key * keys_seen(seq_len, causal)),
            .profiler_macs = macs_per_key * keys,
            .softmax_flops = 1.0 * heads * seq_len * keys};
  }
  Attention shard(const Sharding& by) const {
    Attention part = *this;
    part.heads = ceil_div(heads, by.tp);
    part.kv_heads = ceil_div(kv_heads, by.tp);
    if (!is_mla) part.cached_per_token = cached_per_token / kv_heads * part.kv_heads;
    return part;
  }
  Cache cache() const {
    const double each = owns_cache ? cached_per_token : 0;
    if (foreign_keys > 0) return {.state = each * foreign_keys};
    const bool keeps_all = compression == 0 && (window == 0 || top_k > 0);
    if (keeps_all) return {each};
    return {compression > 0 ? each / compression : 0, window > 0 ? each : 0, window};
  }
  std::vector<Heads> split_heads() const {
    return {{heads, "attention heads"}, {kv_heads, "key-value heads", true}};
  }
};

/// Scores every earlier key with a few narrow heads, to choose those that sparse attention sees.
/// Every GPU needs the whole choice, so tensor parallelism does not divide it.
struct Indexer {
  static constexpr Role role = Role::mixer;
  Count heads = 0;
  Count dim = 0;
  Count top_k = 0;
  Count compression = 0;

  /// Its scores are those of attention without values.
  Attention scores() const {
    return {.heads = heads,
            .kv_heads = 1,
            .qk_dim = dim,
            .cached_per_token = dim,
            .compression = compression};
  }

  Counts counts(Count seq_len) const { return scores().counts(seq_len); }
  Indexer shard(const Sharding& /*by*/) const { return *this; }
  Cache cache() const { return scores().cache(); }
  static std::vector<Heads> split_heads() { return {}; }
};

}  // namespace flopcast
