#pragma once

#include <memory>

#include "core/model/ops/facts.h"

namespace flopcast {

struct TracedBlock;

/// A whole block of a traced model, known only by what it ran. Its length is the traced one.
struct Traced {
  static constexpr Role role = Role::traced;
  Counts of_a_sequence;
  std::shared_ptr<const TracedBlock> block;

  Counts counts(Count /*seq_len*/) const { return of_a_sequence; }
  Traced shard(const Sharding& /*by*/) const { return *this; }
  static Cache cache() { return {}; }
  static std::vector<Heads> split_heads() { return {}; }
};

}  // namespace flopcast
