// What is computed: a few distinct blocks of operators, and the order in which they repeat.
// Sizes are per token and unsharded. Each operator says how tensor parallelism divides it, so
// the cost model can price any layout without knowing the model's family.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/hardware/data_types.h"
#include "core/model/ops/attention.h"
#include "core/model/ops/embedding.h"
#include "core/model/ops/experts.h"
#include "core/model/ops/head.h"
#include "core/model/ops/linear.h"
#include "core/model/ops/pointwise.h"
#include "core/model/ops/recurrence.h"
#include "core/model/ops/traced.h"

namespace flopcast {

/// For std::visit. A visit names every kind, so that the compiler asks about a new one.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;
template <class Kind, class... Kinds>
concept OneOf = (std::is_same_v<Kind, Kinds> || ...);

struct Operator {
  std::string name;  ///< Its place in the module tree, as "attention.qkv".
  std::variant<Linear, Embedding, Head, Pointwise, Attention, Indexer, Recurrence, Experts, Traced>
      what;
  bool in_mlp = false;

  template <class... Cases>
  auto ask(Cases... cases) const {
    return std::visit(Overloaded{cases...}, what);
  }
  Role role() const {
    return ask([](const auto& op) { return op.role; });
  }
  /// Whether it multiplies by a weight that adapters or quantisation could take hold of.
  bool has_matrix() const { return is_among(role(), Role::qkv, Role::projection, Role::experts); }
  /// For one sequence.
  Counts counts(Count seq_len) const {
    return ask([&](const auto& op) { return op.counts(seq_len); });
  }
  Cache cache(const Sharding& by = {}) const {
    return ask([&](const auto& op) { return op.shard(by).cache(); });
  }
  std::vector<Heads> split_heads() const {
    return ask([](const auto& op) { return op.split_heads(); });
  }
};

struct Block {
  std::string name;
  std::vector<Operator> operators;
  bool is_frozen = false;  ///< Lies below all that is trained, so it has no backward pass.
};

struct Stem;

struct Workload {
  std::string name;
  Count width = 0;           ///< Of the tensor that passes from layer to layer.
  Count context_length = 0;  ///< The length that the model was made for; 0 if unknown.

  /// The input block, the distinct layers, and the output block.
  std::vector<Block> blocks;
  /// The index in `blocks` of each layer, first to last.
  std::vector<int> layers;
  /// What runs before the input block, on sequences of its own. count() leaves these out.
  std::vector<Stem> stems;

  Count repeats(std::size_t block) const;

  /// Those of the operators that have the role, once for each distinct block.
  std::vector<const Operator*> with_role(Role role) const;
  bool has_experts() const { return !with_role(Role::experts).empty(); }
  std::vector<Heads> split_heads() const;
};

/// A vision tower, or the projector behind it.
struct Stem {
  Workload workload;
  Count sequences = 0;  ///< For each of the model's.
  Count seq_len = 0;
};

/// For one sequence.
Counts count(const Block& block, Count seq_len);
Counts count(const Workload& workload, Count seq_len);

/// The KV cache and the recurrent states of one sequence.
Bytes cache_size(const Workload& workload, Count seq_len, DataType type);

/// Why the first of the heads that do not allow this tp do not, to follow "tp"; else empty.
std::string tp_obstacle(const std::vector<Heads>& heads, Count tp, const std::string& model);

/// The first so many layers get blocks of their own, which are frozen, as is all before them.
Workload with_frozen_layers(Workload workload, Count layers);

}  // namespace flopcast
