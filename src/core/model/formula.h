// The formulas of data/families, which are written and mean as in Python: numbers, 'text', true,
// false, null, [lists], names, brackets, a[i], a.key, + - * / // %, == != < <= > >=, in, not, and,
// or, `a if b else c`, and len, sum, min, max, int and ceil. Two things are new: `a ?? b` is a, or
// b where a is null; and at(a, i) is a[i] of a list, and else a. A number's len is 1. Of
// a text, eval is its value as a formula, split its items between commas, and lower its lower case;
// replace(text, old, new) takes a list as `old` too.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/fields.h"

namespace flopcast {

/// A value that remembers the user's key behind it, so that an error can name that key.
struct Term {
  Value value;
  std::string key;
  std::string_view origin;

  bool is_null() const { return value.is_null(); }
  /// Null, zero and what is empty are false.
  bool truth() const;
  Count integer(Range range) const;
  double number(Range range) const;
  /// A map of this one key, for the other readers of Fields.
  Fields field() const;
  [[noreturn]] void fail(std::string_view problem) const;
};

using Lookup = std::function<Term(const std::string& name)>;

Term evaluate(std::string_view formula, const Lookup& lookup);

/// Its names, numbers, texts and operators.
std::vector<std::string_view> tokens_of(std::string_view formula);

}  // namespace flopcast
