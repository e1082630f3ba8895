// An enum that users spell out declares `constexpr auto names(Enum)` beside itself: one name for
// each enumerator, in order.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace flopcast {

template <class... Names>
constexpr auto spelt(Names... each) {
  return std::array<std::string_view, sizeof...(Names)>{each...};
}

/// For an enum whose enumerators are the rows of a table.
template <class Row, std::size_t kRows>
constexpr auto names_in(const std::array<Row, kRows>& rows) {
  std::array<std::string_view, kRows> all;
  for (std::size_t i = 0; i < kRows; ++i) all[i] = rows[i].name;
  return all;
}

template <class Enum>
concept NamedEnum = requires(Enum value) {
  names(value);
};

template <NamedEnum Enum>
constexpr std::string_view name_of(Enum value) {
  return names(value)[static_cast<std::size_t>(value)];
}

template <class T, class... Others>
constexpr bool is_among(const T& value, const Others&... others) {
  return ((value == others) || ...);
}

/// One T for each enumerator.
template <class Enum, class T, std::size_t kSize = names(Enum{}).size()>
struct PerName {
  std::array<T, kSize> values{};

  constexpr T& operator[](Enum key) { return values[static_cast<std::size_t>(key)]; }
  constexpr const T& operator[](Enum key) const { return values[static_cast<std::size_t>(key)]; }

  constexpr T total() const {
    T sum{};
    for (const T& value : values) sum += value;
    return sum;
  }

  /// Adds `times` times each of the other's values.
  constexpr void add(const PerName& other, double times = 1) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += times * other.values[i];
  }
};

}  // namespace flopcast
