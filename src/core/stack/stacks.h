// The files under data/stacks.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/base/warnings.h"
#include "core/io/value.h"

namespace flopcast {

struct StackRules {
  std::string name;
  Value file;                               ///< With all that it extends.
  std::set<std::string, std::less<>> read;  ///< The settings that its formulas name.
  std::vector<std::string> harmless;        ///< Globs of those that bear on no cost.
};

using Stacks = std::vector<const StackRules*>;

/// The folder FLOPCAST_STACKS is searched first. Each is loaded once, when it is needed.
const StackRules& find_stack(const std::string& name);
/// In the order in which they are tried.
Stacks all_stacks();

/// None if it is no map.
const Value::Map& entries_of(const Value& map);
/// As a flag or a config would spell it.
std::string as_word(const Value& value);

/// What flopcast knows the model by that a file names: its folder, its id on the hub, or the
/// catalogue's entry of much the same name.
std::string model_named_in(const std::string& name, const std::string& origin, Warnings& warnings);

}  // namespace flopcast
