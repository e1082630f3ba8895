#include "core/stack/stacks.h"

#include <fmt/format.h>
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "core/base/embedded.h"
#include "core/base/error.h"
#include "core/io/files.h"
#include "core/io/json.h"
#include "core/io/scan.h"
#include "core/io/yaml.h"
#include "core/model/catalogue.h"
#include "core/model/formula.h"
#include "core/model/hub.h"

namespace flopcast {
namespace {

namespace fs = std::filesystem;

void add_settings_in(const Value& formulas, StackRules& stack) {
  for (const auto& [key, inner] : entries_of(formulas)) {
    if (key != "say") add_settings_in(inner, stack);
  }
  if (!formulas.is<std::string>()) return;
  for (const std::string_view token : tokens_of(formulas.text())) {
    const bool has_prefix = is_among(before(token, "."), "raw", "vocabulary", "has", "words");
    stack.read.emplace(has_prefix ? after(token, ".") : token);
  }
}

StackRules stack_of(const std::string& name, const std::map<std::string, Value>& files,
                    int depth = 0) {
  if (!files.contains(name) || depth > 16)
    refuse("the stack {} is unknown, or extends itself", name);
  const Value& own = files.at(name);
  StackRules stack =
      own["extends"].is_null() ? StackRules() : stack_of(own["extends"].text(), files, depth + 1);
  stack.name = name;
  stack.file.merge(own);
  for (const Value& glob : own["harmless"].is_null() ? Value::List() : own["harmless"].list())
    stack.harmless.push_back(glob.text());
  stack.read.clear();
  for (const char* section :
       {"ds_config", "defaults", "terms", "keys", "shape", "refusals", "warnings"})
    add_settings_in(stack.file[section], stack);
  for (const char* section : {"refusals", "warnings"}) {
    for (const auto& [key, rule] : entries_of(stack.file[section])) {
      if (!rule.is_null()) stack.read.insert(key);
    }
  }
  return stack;
}

std::vector<StackRules> load_stacks() {
  std::map<std::string, Value> files;
  for (const std::string& name : embedded_names("stacks"))
    files[name] = embedded_yaml("stacks/" + name + ".yaml");
  std::error_code ignored;
  const char* folder = std::getenv("FLOPCAST_STACKS");
  for (const auto& entry : fs::directory_iterator(folder != nullptr ? folder : "", ignored)) {
    if (entry.path().extension() == ".yaml") files[entry.path().stem()] = read_yaml(entry.path());
  }
  std::vector<StackRules> stacks;
  stacks.reserve(files.size());
  for (const auto& entry : files) stacks.push_back(stack_of(entry.first, files));
  std::ranges::stable_sort(stacks, {}, [](const StackRules& stack) {
    return as_number(stack.file["rank"]).value_or(0);
  });
  return stacks;
}

}  // namespace

const std::vector<StackRules>& all_stacks() {
  static const std::vector<StackRules> stacks = load_stacks();
  return stacks;
}

const StackRules& find_stack(const std::string& name) {
  const auto found = std::ranges::find(all_stacks(), name, &StackRules::name);
  if (found == all_stacks().end()) refuse("the stack {} is unknown", in_quotes(name));
  return *found;
}

const Value::Map& entries_of(const Value& map) {
  static const Value::Map kNone;
  return map.is<Value::Map>() ? map.map() : kNone;
}

std::string as_word(const Value& value) {
  if (value.is<std::string>()) return value.text();
  if (value.is<double>()) return fmt::to_string(value.number());
  if (!value.is<Value::List>()) return value.is_null() ? "" : to_compact_json(value);
  std::vector<std::string> items;
  for (const Value& item : value.list()) items.push_back(as_word(item));
  return fmt::to_string(fmt::join(items, " "));
}

std::string model_named_in(const std::string& name, const std::string& origin, Warnings& warnings) {
  std::error_code ignored;
  if (origin.empty() || fs::exists(input_path(name), ignored) ||
      fs::exists(input_path(name + "/config.json"), ignored) ||
      !catalogue_model_of_id(name).empty())
    return name;
  std::string like = catalogue_model_like(name);
  // A quantised copy has the entry's shape, but not its weights.
  if (is_hub_id(name) && (like.empty() || sounds_quantised(name))) return name;
  if (like.empty()) {
    refuse("{}: its model {} is not here; give the MODEL before --from", origin, in_quotes(name));
  }
  if (like != lowercase(name))
    warnings.add(Concern::assumed, "{}: its model {} is taken for {}", origin, in_quotes(name),
                 like);
  return like;
}

}  // namespace flopcast
