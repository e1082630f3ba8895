// The traits of a layer, under the names that all families and shapes share. docs/families.md lists
// them.
#pragma once

#include <functional>
#include <optional>

#include "core/model/formula.h"
#include "core/model/sublayers.h"

namespace flopcast {

struct Traits {
  /// Null for a trait that is not stated.
  std::function<Term(std::string_view trait)> get;

  bool has(std::string_view trait) const { return !get(trait).is_null(); }
  bool flag(std::string_view trait) const { return get(trait).truth(); }
  Count size(std::string_view trait, Range range, std::optional<Count> if_null = {}) const {
    const Term term = get(trait);
    return term.is_null() && if_null ? *if_null : term.integer(range);
  }
  double fraction(std::string_view trait, double if_null) const {
    const Term term = get(trait);
    return term.is_null() ? if_null : term.number({0, 1});
  }
  template <NamedEnum Enum>
  Enum choice(std::string_view trait, Enum if_null) const {
    const Term term = get(trait);
    return term.is_null() ? if_null : term.field().choice<Enum>(term.key);
  }
};

Layer read_layer(const Traits& traits, Count hidden, bool causal);

}  // namespace flopcast
