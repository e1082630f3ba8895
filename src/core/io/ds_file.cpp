#include "core/io/ds_file.h"

#include <algorithm>

#include "core/base/embedded.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/files.h"
#include "core/io/hjson.h"
#include "core/io/json.h"

namespace flopcast {
namespace {

const Value& table() {
  static const Value keys = parse_json(embedded_text("deepspeed/keys.json"), "keys.json");
  return keys;
}

std::vector<std::string> names_in(const Value& known) {
  if (known.is<Value::Map>()) return Fields(known).keys();
  std::vector<std::string> names;
  for (const Value& name : known.list()) names.push_back(name.text());
  return names;
}

// Calls `report` with the path of each key of a block that is not `known`, and a hint.
template <class Report>
void find_strangers(const Value& file, const std::string& block, const Value& known,
                    Report report) {
  const Value& given = file.at(block);
  if (!given.is<Value::Map>()) return;
  const std::vector<std::string> names = names_in(known);
  for (const auto& entry : given.map()) {
    if (std::ranges::count(names, entry.first) > 0) continue;
    const std::string near = closest(entry.first, names);
    report(block.empty() ? entry.first : block + "." + entry.first,
           near.empty() ? "remove it" : fmt::format("did you mean {}?", near));
  }
}

bool is_same(const Value& given, const Value& usual) {
  const auto is_number = [](const Value& value) { return value.is<Count>() || value.is<double>(); };
  if (is_number(given) && is_number(usual)) return given.number() == usual.number();
  return to_json(given) == to_json(usual);
}

// Reading a value checks it.
void check_kinds(const Fields& parent, std::string_view block, const Value& known) {
  const std::size_t dot = block.find('.');
  if (!parent.raw(block.substr(0, dot)).is<Value::Map>()) return;
  const Fields given = parent.child(block.substr(0, dot));
  if (dot != block.npos) return check_kinds(given, block.substr(dot + 1), known);
  for (const auto& [key, usual] : known.map()) {
    if (usual.is<bool>()) static_cast<void>(given.flag(key, false));
    if (usual.is<double>()) static_cast<void>(given.number(key, {0, 1e300}, 0));
    if (usual.is<Count>())
      static_cast<void>(given.integer(key, {std::min(usual.number(), 0.0), 1e18}, 0));
  }
}

// Hjson lets a number or a truth be written as text.
bool is_plain(const Value& value) {
  if (value.is<Value::List>()) return std::ranges::all_of(value.list(), is_plain);
  if (!value.is<std::string>()) return !value.is<Value::Map>();
  const std::string text = lowercase(value.text());
  return std::ranges::count(spelt("auto", "true", "false"), text) > 0 ||
         (text.size() < 20 && text.find_first_not_of("0123456789.e+-") == std::string::npos);
}

bool is_read(const std::string& block, const std::string& key) {
  const Value& known = table()["open"][block];
  if (!known.is_null() && std::ranges::count(names_in(known), key) == 0) return false;
  const auto is_in_it = [&](const auto& entry) {
    return (entry.first + ".").starts_with(key + ".");
  };
  return !block.empty() || std::ranges::count(names_in(table()["read"]), key) > 0 ||
         std::ranges::any_of(table()["unpriced"].map(), is_in_it);
}

Value read_part(const Value& block, const std::string& path, std::vector<std::string>& left_out) {
  Value::Map kept;
  for (const auto& [key, value] : block.map()) {
    const std::string own = path.empty() ? key : fmt::format("{}.{}", path, key);
    if (is_read(path, key) && value.is<Value::Map>()) {
      kept.emplace_back(key, read_part(value, own, left_out));
    } else if (is_read(path, key) &&
               (is_plain(value) || std::ranges::count(names_in(table()["texts"]), key) > 0)) {
      kept.emplace_back(key, value);
    } else {
      left_out.push_back(own);
    }
  }
  return kept;
}

Value take_autos(const Value& tree, const std::string& stem, std::vector<std::string>& autos) {
  if (!tree.is<Value::Map>()) return tree;
  Value::Map kept;
  for (const auto& [key, value] : tree.map()) {
    if (value.is<std::string>() && value.text() == "auto") {
      autos.push_back(stem + key);
    } else {
      kept.emplace_back(key, take_autos(value, stem + key + ".", autos));
    }
  }
  return kept;
}

void audit_keys(const Fields& file, Warnings& warnings) {
  for (const auto& [block, known] : table()["closed"].map()) {
    find_strangers(file.all(), block, known, [&](const std::string& path, const std::string& hint) {
      refuse("{}: DeepSpeed refuses the unknown key {}; {}", file.origin(), in_quotes(path), hint);
    });
    check_kinds(file, block, known);
  }
  for (const auto& [block, known] : table()["open"].map()) {
    find_strangers(file.all(), block, known, [&](const std::string& path, const std::string& hint) {
      if (path.starts_with('_')) return;  // As "_comment" does.
      warnings.add(Concern::ignored, "{}: DeepSpeed ignores the unknown key {}; {}", file.origin(),
                   in_quotes(path), hint);
    });
  }
  for (const auto& [path, usual] : table()["unpriced"].map()) {
    const Value& given = file.all().at(path);
    if (given.is_null() || is_same(given, usual)) continue;
    warnings.add(Concern::not_priced, "{}: {} can change the cost, but is priced as if it were {}",
                 file.origin(), path,
                 usual.is_null() ? "left out" : std::string(trimmed(to_json(usual))));
  }
}

}  // namespace

bool DsFile::is_auto(std::string_view path) const { return std::ranges::count(autos, path) > 0; }

Value DsFile::recorded() const {
  // An "auto" anywhere tells of Hugging Face's Trainer.
  Value kept = shown;
  if (!autos.empty()) kept.merge_at(autos.front(), "auto");
  return kept;
}

DsFile ds_file_of(const Value& written, const std::string& origin, Warnings& warnings) {
  std::vector<std::string> autos;
  const Fields keys(take_autos(written, "", autos), origin);
  audit_keys(keys, warnings);
  std::vector<std::string> left_out;
  const Value shown = read_part(written, "", left_out);
  return {written, shown, std::move(left_out), keys, std::move(autos)};
}

DsFile read_ds_file(const std::string& path, Warnings& warnings) {
  DsFile file = ds_file_of(parse_hjson(read_text(path, kMiB), path, warnings), path, warnings);
  note_content(path, [&] { return to_json(file.recorded()); });
  return file;
}

std::vector<std::string> removed_keys(const Value& config) {
  std::vector<std::string> paths = names_in(table()["removed"]);
  std::erase_if(paths, [&](const std::string& path) { return config.at(path).is_null(); });
  return paths;
}

const Value& default_at(std::string_view path) {
  const std::size_t dot = path.rfind('.');
  return table()["closed"][path.substr(0, dot)][path.substr(dot + 1)];
}

}  // namespace flopcast
