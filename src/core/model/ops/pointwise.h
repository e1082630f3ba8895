#pragma once

#include "core/base/names.h"
#include "core/model/ops/facts.h"

namespace flopcast {

enum class Elementwise {
  layer_norm,
  rms_norm,
  rotary,
  activation,
  gate,  ///< An activation times a second input.
  residual,
  dropout,
  convolution,  ///< Short, causal and depthwise.
};
constexpr auto names(Elementwise) {
  return spelt("layer_norm", "rms_norm", "rotary", "activation", "gate", "residual", "dropout",
               "convolution");
}

/// How Hugging Face's code writes it, where that changes what it moves and saves.
enum class Spelling { usual, spelt_out_gelu, relu, fp32_norm };
constexpr auto names(Spelling) { return spelt("usual", "spelt_out_gelu", "relu", "fp32_norm"); }

struct Pointwise {
  static constexpr Role role = Role::pointwise;
  Elementwise kind = Elementwise::residual;
  Count width = 0;       ///< Of its output.
  bool sharded = false;  ///< Lies between a column and a row GEMM.
  Count parameters = 0;
  Count span = 1;  ///< The tokens that a convolution reads.
  Spelling spelling = Spelling::usual;

  // The profiler counts five for each number of a layer norm, and one for an activation function.
  // It does not see Python's arithmetic operators, and so no RMS norm.
  Counts counts(Count seq_len) const {
    const bool activates = is_among(kind, Elementwise::activation, Elementwise::gate);
    const double each = kind == Elementwise::layer_norm ? 5 : (activates ? 1 : 0);
    return {.parameters = parameters, .pointwise_flops = each * seq_len * width};
  }
  Pointwise shard(const Sharding& by) const {
    return {kind, sharded ? ceil_div(width, by.tp) : width, sharded, parameters, span, spelling};
  }
  Cache cache() const { return {.state = 1.0 * width * (span - 1)}; }
  static std::vector<Heads> split_heads() { return {}; }
};

}  // namespace flopcast
