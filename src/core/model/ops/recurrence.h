#pragma once

#include "core/base/names.h"
#include "core/model/ops/facts.h"

namespace flopcast {

enum class Update {
  gated_delta,
  kimi_delta,  ///< The delta rule, with a decay for each number of a key.
  decay,       ///< One for each head, as in Mamba-2 and lightning attention.
  scan,        ///< Mamba's has one for each number of the state, which rules out GEMMs.
};

/// A state of key_dim × value_dim for each head, updated chunk by chunk. Mamba's B and C are its
/// keys and queries, and its groups the key heads.
struct Recurrence {
  static constexpr Role role = Role::mixer;
  Count heads = 0;
  Count key_heads = 0;  ///< Several heads may share their keys.
  Count key_dim = 0;
  Count value_dim = 0;
  Count parameters = 0;
  Update update = Update::gated_delta;

  bool is_delta_rule() const { return is_among(update, Update::gated_delta, Update::kimi_delta); }
  /// In tokens, as flash-linear-attention and mamba_ssm have it.
  double chunk() const { return is_delta_rule() ? 64 : (update == Update::decay ? 128 : 2048); }
  /// The numbers that it reads and writes for a token. The delta rule repeats keys for each head.
  double operands() const {
    const double decays = update == Update::kimi_delta ? 2 * key_dim : 1;  // Those are fp32.
    return 2.0 * (is_delta_rule() ? heads : key_heads) * key_dim + heads * (2 * value_dim + decays);
  }

  Counts counts(Count seq_len) const {
    const double state = 1.0 * heads * key_dim * value_dim;
    if (update == Update::scan)
      return {.parameters = parameters, .pointwise_flops = 9 * seq_len * state};
    // A token writes the state, reads it, and meets its chunk in two small GEMMs. The delta rule
    // reads it once more, and takes three more of those.
    const double macs = is_delta_rule()
                            ? 3 * state + chunk() * heads * (3 * key_dim + 2 * value_dim)
                            : 2 * state + chunk() * (key_heads * key_dim + heads * value_dim);
    return {parameters, Flops(2 * seq_len * macs)};
  }
  Recurrence shard(const Sharding& by) const {
    return {
        ceil_div(heads, by.tp), ceil_div(key_heads, by.tp), key_dim, value_dim, parameters, update};
  }
  Cache cache() const { return {.state = 1.0 * heads * key_dim * value_dim}; }
  std::vector<Heads> split_heads() const {
    if (is_delta_rule()) return {{key_heads, "heads of linear attention"}};
    return {{heads, "heads of the recurrence"}, {key_heads, "groups of the recurrence", true}};
  }
};

}  // namespace flopcast
