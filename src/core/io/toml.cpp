#include "core/io/toml.h"

#include <toml++/toml.h>
#include <algorithm>

#include "core/base/error.h"
#include "core/io/files.h"

namespace flopcast {
namespace {

constexpr Bytes kLargestToml = kMiB;
// The library recurses once for each part of a dotted key, without a bound.
constexpr Count kMostDots = 10000;

Value convert(const toml::node& node, const std::string& path, std::size_t depth) {
  if (depth > kDeepestNesting) {
    refuse("{}: nested deeper than {} levels; check that it is the right file", path,
           kDeepestNesting);
  }
  if (const auto* table = node.as_table()) {
    Value::Map map;
    for (const auto& [key, item] : *table)
      map.emplace_back(key.str(), convert(item, path, depth + 1));
    return map;
  }
  if (const auto* array = node.as_array()) {
    Value::List list;
    for (const toml::node& item : *array) list.push_back(convert(item, path, depth + 1));
    return list;
  }
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* number = node.as_floating_point()) return number->get();
  if (const auto* truth = node.as_boolean()) return truth->get();
  refuse("{}, line {}: a date or time is not taken here; put it in quotes", path,
         node.source().begin.line);
}

}  // namespace

Value read_toml(const std::string& path) { return parse_toml(read_text(path, kLargestToml), path); }

Value parse_toml(std::string_view text, const std::string& path) {
  if (std::ranges::count(text, '.') > kMostDots)
    refuse("{}: has more than {} dots; check that it is the right file", path, kMostDots);
  try {
    return convert(toml::parse(text), path, 0);
  } catch (const toml::parse_error& error) {
    refuse("{}, line {}: not valid TOML ({}); check that the file is whole", path,
           error.source().begin.line, error.description());
  }
}

}  // namespace flopcast
