// Picking figures out of lines that were written for people.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.h"
#include "core/io/value.h"

namespace flopcast {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != text.npos;
}

/// Whether the text is JSON that has this key near its start.
bool has_json_key(std::string_view head, std::string_view key);

/// What follows the label; empty if it is not there.
std::string_view after(std::string_view text, std::string_view label);
/// All of the text if the mark is not there.
std::string_view before(std::string_view text, std::string_view mark);

/// The finite number that the text starts with, after any spaces. The text is left at its end.
std::optional<double> take_number(std::string_view& text);
std::optional<double> number_after(std::string_view text, std::string_view label);
/// The same, where commas may part the thousands.
std::optional<double> grouped_number_after(std::string_view text, std::string_view label);
/// If the whole text is one.
std::optional<double> as_number(std::string_view text);
std::optional<double> as_number(const Value& value);

std::vector<std::string_view> words(std::string_view text);

/// "L3 Size" as "l3_size".
std::string snake_case(std::string_view label);

inline std::optional<double> scaled(std::optional<double> number, double factor) {
  if (!number) return {};
  // A double holds 1000 exactly, and a thousandth only nearly.
  return factor < 1 ? *number / (1 / factor) : *number * factor;
}

/// Keeps the larger.
void raise_to(std::optional<double>& peak, std::optional<double> reading);

/// The lines of "name ..... value" in which Megatron-LM and DeepSpeed print their settings. Of two
/// with one name, the first counts.
class Arguments {
 public:
  void read(std::string_view line);
  void set(std::string_view name, std::string_view value);

  /// Empty for one that is missing, or None.
  std::string text(std::string_view name) const;
  bool has(std::string_view name) const { return values_.contains(name); }
  bool is_on(std::string_view name) const;
  /// Of the first of these that is a number, or a list that starts with one.
  std::optional<double> number(std::initializer_list<std::string_view> names) const;
  std::optional<double> number(const char* name) const { return number({std::string_view(name)}); }
  const auto& all() const { return values_; }

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace flopcast
