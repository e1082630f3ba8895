#include "core/stack/stacks.h"

#include <fmt/format.h>
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>

#include "core/base/embedded.h"
#include "core/base/error.h"
#include "core/base/names.h"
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

fs::path own_folder() {
  const char* folder = std::getenv("FLOPCAST_STACKS");
  return folder != nullptr ? folder : "";
}

Value file_of(const std::string& name) {
  const fs::path own = own_folder() / (name + ".yaml");
  if (std::error_code ignored; !own_folder().empty() && fs::exists(own, ignored))
    return read_yaml(own);
  if (std::ranges::count(embedded_names("stacks"), name) == 0)
    refuse("the stack {} is unknown", in_quotes(name));
  return embedded_yaml("stacks/" + name + ".yaml");
}

StackRules load_stack(const std::string& name) {
  const Value own = file_of(name);
  StackRules stack = own["extends"].is_null() ? StackRules() : find_stack(own["extends"].text());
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

}  // namespace

const StackRules& find_stack(const std::string& name) {
  static std::recursive_mutex mutex;
  static std::map<std::string, StackRules> loaded;
  const std::scoped_lock lock(mutex);
  if (const auto found = loaded.find(name); found != loaded.end()) return found->second;
  // It is there while it loads, so that a stack that extends itself adds nothing.
  StackRules& stack = loaded[name];
  try {
    return stack = load_stack(name);
  } catch (const InputError&) {
    loaded.erase(name);
    throw;
  }
}

Stacks all_stacks() {
  std::set<std::string> names;
  for (const std::string& name : embedded_names("stacks")) names.insert(name);
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(own_folder(), ignored)) {
    if (entry.path().extension() == ".yaml") names.insert(entry.path().stem());
  }
  Stacks stacks;
  for (const std::string& name : names) stacks.push_back(&find_stack(name));
  std::ranges::stable_sort(stacks, {}, [](const StackRules* stack) {
    return as_number(stack->file["rank"]).value_or(0);
  });
  return stacks;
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
