#include "core/model/family.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "core/base/embedded.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/yaml.h"
#include "core/model/limits.h"

namespace flopcast {
namespace {

constexpr int kDeepestFormulas = 100;
using Words = std::set<std::string, std::less<>>;

Value family_file(const std::string& name) {
  static const std::vector<std::string> shipped = embedded_names("families");
  const char* folder = std::getenv("FLOPCAST_FAMILIES");
  if (folder != nullptr && *folder != 0 && name.find("..") == name.npos) {
    const std::string path = fmt::format("{}/{}.yaml", folder, name);
    if (std::error_code ignored; std::filesystem::exists(path, ignored)) {
      const Fields file(read_yaml(path), path);
      check_format(file, 1);
      file.allow({"extends", "traits", "kinds", "terms", "defaults", "refusals", "warnings",
                  "sizes", "watched", "input_parts", "layer_parts", "output_parts", "projector",
                  "text_defaults", "vision_defaults", "quirks"});
      file.refuse_unread();
      return file.all();
    }
  }
  return std::ranges::count(shipped, name) > 0 ? embedded_yaml("families/" + name + ".yaml")
                                               : Value();
}

const Value::Map& entries(const Value& map) {
  static const Value::Map kNone;
  return map.is<Value::Map>() ? map.map() : kNone;
}

const Value::List& items(const Value& list) {
  static const Value::List kNone;
  return list.is<Value::List>() ? list.list() : kNone;
}

// Follows a path such as "rope_parameters.partial_rotary_factor".
const Value* find_path(const Value& map, std::string_view path) {
  const std::size_t dot = path.find('.');
  return dot == path.npos ? map.find(path)
                          : find_path(map[path.substr(0, dot)], path.substr(dot + 1));
}

void add_words(const Value& formulas, Words& words) {
  for (const auto& [key, inner] : entries(formulas)) {
    if (key != "say" && key != "needs") add_words(inner, words);
  }
  for (const Value& inner : items(formulas)) add_words(inner, words);
  if (!formulas.is<std::string>()) return;
  for (const std::string_view token : tokens_of(formulas.text())) words.emplace(token);
}

// The names in the formulas that decide a model's shape.
Words words_read_by(const Value& family) {
  Words words;
  for (const char* section : {"traits", "terms", "kinds", "input_parts", "layer_parts",
                              "output_parts", "projector", "quirks"})
    add_words(family[section], words);
  return words;
}

// Every step of every path that some family reads, refuses or warns of.
Words all_known_keys() {
  Words paths;
  for (const std::string& name : embedded_names("families")) {
    const Value family = embedded_yaml("families/" + name + ".yaml");
    paths.merge(words_read_by(family));
    for (const char* section : {"refusals", "warnings", "defaults"}) {
      add_words(family[section], paths);
      for (const auto& entry : entries(family[section])) paths.insert(entry.first);
    }
  }
  Words keys{"model_type", "rope_scaling", "rope_parameters", "expert_dtype"};
  for (std::string_view path : paths) {
    if (path.starts_with('\'')) path = path.substr(1, path.size() - 2);
    for (std::size_t dot = 0; dot != path.npos; path.remove_prefix(dot + 1)) {
      dot = path.find('.');
      keys.emplace(path.substr(0, dot));
    }
  }
  return keys;
}

}  // namespace

std::vector<std::string> family_names(const std::string& folder) {
  std::vector<std::string> names;
  for (const std::string& path : embedded_names("families")) {
    const std::string name = path.substr(path.find('/') + 1);
    if (path == folder + name && !name.starts_with('_')) names.push_back(name);
  }
  return names;
}

Value load_family(const std::string& name) {
  std::vector<Value> line{family_file(name)};
  while (line.back()["extends"].is<std::string>()) {
    const std::string base = line.back()["extends"].text();
    line.push_back(family_file(base));
    if (line.back().is_null() || std::ssize(line) > kDeepestFormulas)
      refuse("the family {} extends {}, which is unknown or extends it in turn", name, base);
  }
  Value family = line.back();
  for (auto own = line.rbegin() + 1; own != line.rend(); ++own) family.merge(*own);
  return family;
}

Value read_part_of_config(const Value& config) {
  static const Words known = all_known_keys();
  Value::Map kept;
  for (const auto& [key, value] : config.map()) {
    const bool is_model = value["model_type"].is<std::string>() ||
                          is_among(key, "text_config", "vision_config", "audio_config");
    if (known.contains(key) && is_model && value.is<Value::Map>()) {
      kept.emplace_back(key, read_part_of_config(value));
    } else if (known.contains(key) || value.is<Count>() || value.is<double>() || value.is<bool>() ||
               value.is_null()) {
      kept.emplace_back(key, value);
    }
  }
  return kept;
}

FamilyConfig::FamilyConfig(Value family, std::string model_type, const Fields& whole, Value keys,
                           const std::string& path)
    : family_(std::move(family)),
      model_type_(std::move(model_type)),
      whole_(whole),
      keys_(std::move(keys)),
      prefix_(path.empty() ? "" : path + ".") {}

void FamilyConfig::check(Warnings& warnings) const {
  const auto applies = [&](const std::string& key, const Value& rule) {
    if (rule.is_null()) return false;
    const Term term = rule["if"].is_null() ? look_up(key, {}) : compute(rule["if"], {});
    return key == "model_type" && rule["if"].is_null() ? true : term.truth();
  };
  const auto said = [&](const Value& rule) { return Fields(rule, model_type_).text("say"); };
  for (const auto& [key, rule] : entries(family_["refusals"])) {
    if (applies(key, rule))
      whole_.fail(prefix_ + key, fmt::format("{}; {}", said(rule), kByShapeOrTrace));
  }
  for (const auto& [key, rule] : entries(family_["warnings"])) {
    if (applies(key, rule)) warn(warnings, Concern::assumed, key, said(rule));
  }
  warn_of_ignored_keys(warnings);
}

// transformers passes over a key that is misspelt or of another family, but its writer meant it.
void FamilyConfig::warn_of_ignored_keys(Warnings& warnings) const {
  const Words read = words_read_by(family_);
  for (const Value& key : items(family_["watched"])) {
    const Value& value = keys_[key.text()];
    const bool is_off = value.is_null() || (value.is<bool>() && !value.truth());
    if (is_off || read.contains(key.text())) continue;
    warn(warnings, Concern::ignored, key.text(),
         fmt::format("is ignored: {} has no such setting", model_type_));
  }
  std::vector<std::string> strays;
  for (const auto& [key, value] : entries(keys_)) {
    if (!key.starts_with('_') && key != "model_type" && !read.contains(key)) strays.push_back(key);
  }
  std::vector<std::string> sizes;
  for (const auto& [key, formula] : entries(family_["defaults"])) {
    if (find_path(keys_, key) != nullptr || !formula.is<std::string>() || !read.contains(key))
      continue;
    if (const std::string slip = closest(key, strays); !slip.empty()) {
      warn(warnings, Concern::assumed, key,
           fmt::format("is missing and taken as {}; is {} meant for it?", formula.text(),
                       in_quotes(slip)));
    } else if (is_a_size(key) &&
               formula.text().find_first_not_of("0123456789") == std::string::npos) {
      sizes.push_back(fmt::format("{} as {}", key, formula.text()));
    }
  }
  if (sizes.empty()) return;
  warnings.add(Concern::assumed, "{}: states no value, so like transformers this takes {}",
               whole_.origin(), listed(sizes, "and"));
}

bool FamilyConfig::is_a_size(const std::string& key) const {
  Words words;
  for (const Value& trait : items(family_["sizes"]))
    add_words(family_["traits"][trait.text()], words);
  return words.contains(key);
}

void FamilyConfig::warn(Warnings& warnings, Concern code, const std::string& key,
                        std::string_view words) const {
  warnings.add(code, "{}: {} {}", whole_.origin(), key, words);
}

FamilyConfig::Place FamilyConfig::place_of(Count layer) const {
  const Place unnamed{layer};
  Term kind = trait("layer_types", unnamed);
  if (kind.is_null()) {
    kind = trait("kind", unnamed);
  } else {
    const Count layers = trait("layers", {}).integer(kLayers);
    const Fields listed = kind.field().items(kind.key);
    if (const Count given = std::ssize(listed.all().map()); given != layers) {
      kind.fail(fmt::format("has {} items for {} layers; give one for each layer, or remove it",
                            given, layers));
    }
    const std::string position = std::to_string(layer);
    kind = {listed.raw(position), kind.key + "." + position, kind.origin};
  }
  std::string name = lowercase(kind.field().text(kind.key));
  std::vector<std::string> known;
  for (const auto& [each, traits] : entries(family_["kinds"])) {
    const Value& needed = traits["needs"];
    if (traits.is_null() || each == "decoder" ||
        (!needed.is_null() && family_["traits"][needed.text()].is_null()))
      continue;
    if (lowercase(each) == name) return {layer, each};
    known.push_back(each);
  }
  kind.fail(fmt::format("is {}, which {} does not have; use {}", name, model_type_, listed(known)));
}

Traits FamilyConfig::traits_at(const Place& place) const {
  return {[this, place](std::string_view name) { return trait(name, place); }};
}

Term FamilyConfig::trait(std::string_view name, const Place& place) const {
  const Value* own = family_["kinds"][place.kind].find(name);
  Term term = compute(own != nullptr ? *own : family_["traits"][name], place);
  if (term.key.empty()) term.key = name;
  term.origin = whole_.origin();
  return term;
}

std::vector<Part> FamilyConfig::parts(std::string_view section, std::optional<Count> layer) const {
  constexpr auto kKinds = spelt("gemm", "table", "norm", "convolution", "weights");
  constexpr Range kSize{0, 1 << 27};
  std::vector<Part> parts;
  if (entries(family_[section]).empty()) return parts;
  const Place place = layer ? place_of(*layer) : Place();
  for (const auto& entry : entries(family_[section])) {
    const Value& keys = entry.second;
    if (keys.is_null() || (!keys["if"].is_null() && !compute(keys["if"], place).truth())) continue;
    const auto* kind = std::ranges::find_if(kKinds, [&](auto each) { return keys.find(each); });
    const auto size = [&](const Value& formula, Range range) {
      Term term = compute(formula, place);
      if (term.key.empty()) term = {term.value, entry.first, whole_.origin()};
      return term.integer(range);
    };
    const bool is_pair = kind != kKinds.end() && !is_among(*kind, "norm", "weights");
    if (kind == kKinds.end() || std::ssize(items(keys[*kind])) != (is_pair ? 2 : 0))
      refuse("the part {} of {} is malformed; see docs/families.md", entry.first, model_type_);
    const Value& sizes = keys[*kind];
    parts.push_back({entry.first, static_cast<Part::Kind>(kind - kKinds.begin()),
                     size(is_pair ? sizes.list()[0] : sizes, kSize),
                     is_pair ? size(sizes.list()[1], kSize) : 0,
                     compute(keys["bias"], place).truth(),
                     keys["times"].is_null() ? 1 : size(keys["times"], {0, 128})});
  }
  return parts;
}

std::vector<std::string> FamilyConfig::quirks() const {
  std::vector<std::string> names;
  for (const auto& [name, formula] : entries(family_["quirks"])) {
    if (compute(formula, {}).truth()) names.push_back(name);
  }
  return names;
}

Term FamilyConfig::compute(const Value& formula, const Place& place) const {
  if (formula.is_null()) return {};
  // A default may be a list or a set of keys, as the config would hold it.
  if (!formula.is<std::string>()) return {formula};
  if (const auto known = constants_.find(&formula); known != constants_.end()) return known->second;
  if (++depth_ > kDeepestFormulas)
    refuse("the formula `{}` of {} depends on itself", formula.text(), model_type_);
  const Count looks = looks_at_place_;
  Term term =
      evaluate(formula.text(), [&](const std::string& name) { return look_up(name, place); });
  --depth_;
  if (looks == looks_at_place_) constants_.emplace(&formula, term);
  return term;
}

// per_layer_config writes a layer's number with leading zeros.
const Value& FamilyConfig::own_keys(Count layer) const {
  static const Value kNone;
  for (const auto& [number, keys] : entries(keys_["per_layer_config"])) {
    if (std::strtoll(number.c_str(), nullptr, 10) == layer) return keys;
  }
  return kNone;
}

Term FamilyConfig::look_up(const std::string& name, const Place& place) const {
  const std::size_t dot = name.find('.');
  const std::string first = name.substr(0, dot);
  const std::string rest = dot == name.npos ? "" : name.substr(dot + 1);
  if (is_among(first, "layer", "kind", "own", "trait")) ++looks_at_place_;
  if (name == "layer") return {place.layer, name, whole_.origin()};
  if (name == "kind") return {place.kind, name, whole_.origin()};
  if (first == "own")
    return {own_keys(place.layer).at(rest), prefix_ + "per_layer_config." + rest, whole_.origin()};
  if (first == "trait") return trait(rest, place);
  if (first == "outer") return {whole_.all().at(rest), rest, whole_.origin()};
  if (const auto other = linked_.find(first); other != linked_.end())
    return other->second->trait(rest, {});
  if (const Value* formula = family_["terms"].find(name)) return compute(*formula, place);
  // A key that is there and null does not take the default.
  const Value* given = find_path(keys_, name);
  return {given != nullptr ? *given : compute(family_["defaults"][name], place).value,
          prefix_ + name, whole_.origin()};
}

}  // namespace flopcast
