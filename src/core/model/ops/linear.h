#pragma once

#include "core/base/names.h"
#include "core/model/ops/facts.h"

namespace flopcast {

/// How tensor parallelism divides a weight. A column GEMM opens a sharded region, and a row GEMM
/// closes it; outside lies the residual stream, which sequence parallelism divides.
enum class Split { none, column, row, by_group };

struct Linear {
  Count inputs = 0;
  Count outputs = 0;
  Split split = Split::none;
  bool bias = false;
  Count parts = 1;            ///< The GEMMs that it fuses, as gate and up.
  bool shares_input = false;  ///< An earlier GEMM saves the same input.
  Count rows = 0;             ///< In each sequence, if not its tokens: a classifier has one.
  Role role = Role::projection;
  bool expands_latent = false;  ///< One of MLA's up-projections.
  Count groups = 1;  ///< Each has `inputs` of its own, and makes its part of the outputs.
  // Of a qkv.
  Count kv_heads = 0;
  Count key_dim = 0;
  Count value_dim = 0;

  Counts counts(Count seq_len) const {
    return {inputs * outputs + (bias ? outputs : 0),
            Flops(2.0 * (rows > 0 ? rows : seq_len) * inputs * outputs)};
  }
  Linear shard(const Sharding& by) const {
    Linear part = *this;
    if (role == Role::qkv && by.copies_kv_weights && by.tp > kv_heads)
      part.outputs += (by.tp - kv_heads) * (key_dim + value_dim);
    if (is_among(split, Split::column, Split::by_group))
      part.outputs = ceil_div(part.outputs, by.tp);
    part.groups = ceil_div(groups, by.tp);
    if (split == Split::row) part.inputs = ceil_div(inputs, by.tp);
    return part;
  }
  static Cache cache() { return {}; }
  std::vector<Heads> split_heads() const {
    if (split != Split::by_group) return {};
    return {{groups, "groups of attention's output"}};
  }
};

}  // namespace flopcast
