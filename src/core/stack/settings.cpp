#include "core/stack/settings.h"

#include <algorithm>
#include <cctype>

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/io/json.h"
#include "core/io/scan.h"
#include "core/stack/shell_words.h"

namespace flopcast {
namespace {

constexpr std::size_t kMostSettings = 20'000;

Value typed(const Value& value) {
  if (value.is<Value::List>()) {
    Value::List items;
    for (const Value& item : value.list()) items.push_back(typed(item));
    return items;
  }
  if (value.is<Value::Map>()) {
    Value::Map entries;
    for (const auto& [key, item] : value.map()) entries.emplace_back(key, typed(item));
    return entries;
  }
  if (!value.is<std::string>()) return value;
  std::string word = lowercase(trimmed(value.text()));
  if (word.find_first_not_of("0123456789_") == word.npos) std::erase(word, '_');  // As in 70_000.
  if (is_among(word, "true", "yes", "false", "no")) return is_among(word, "true", "yes");
  if (is_among(word, "null", "~", "") || value.text() == "None") return {};
  const std::optional<double> number = as_number(std::string_view(word));
  return number ? Value(*number) : value;
}

bool is_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && !as_number(word) && word != "--";
}

bool is_in_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || is_among(c, '_', '.', '-');
}

bool is_assignment(std::string_view word) {
  const std::string_view name = before(word.substr(word.starts_with('+') ? 1 : 0), "=");
  return contains(word, "=") && !name.empty() && std::ranges::all_of(name, is_in_name);
}

// It cannot be a flag's second value.
bool stands_alone(const std::string& word) {
  return word.ends_with(".py") || word.ends_with(".yaml") || is_assignment(word) ||
         word.starts_with('\x01') || word == "--";
}

Value tree_or_text(const std::string& text) {
  if (!text.starts_with('{')) return text;
  try {
    std::string escaped;  // The marks of what is unknown.
    for (const char c : text)
      escaped += c > 0 && c < 4 ? "\\u000" + std::to_string(c) : std::string(1, c);
    return parse_json(escaped, "");
  } catch (const InputError&) {  // Only a setting that is read has to be right.
    return text;
  }
}

}  // namespace

std::string setting_key(std::string_view spelling) {
  spelling.remove_prefix(std::min(spelling.find_first_not_of("-+"), spelling.size()));
  std::string key = lowercase(spelling);
  std::ranges::replace(key, '-', '_');
  return key;
}

void StatedSettings::set(std::string_view spelling, const Value& value, const std::string& file) {
  if (all_.size() > kMostSettings) refuse("{}: has too many settings; check the file", file);
  if (value.is<Value::Map>()) return add_tree(value, file, std::string(spelling) + ".");
  all_[setting_key(spelling)] = {typed(value), std::string(spelling), file};
}

void StatedSettings::erase(std::string_view spelling) { all_.erase(setting_key(spelling)); }

void StatedSettings::add_tree(const Value& tree, const std::string& file, const std::string& path) {
  for (const auto& [key, value] : tree.map()) set(path + key, value, file);
}

std::vector<std::string> StatedSettings::add_words(std::span<const std::string> words,
                                                   const std::string& file,
                                                   const std::string& path) {
  std::vector<std::string> others;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::string_view name = before(word, "=");
    const std::string key = path.empty() ? std::string(name) : path + setting_key(name);
    if (is_assignment(word)) {
      set(key, tree_or_text(std::string(after(word, "="))), file);
    } else if (!is_flag(word)) {
      others.push_back(word);
    } else {
      Value::List values;
      const auto is_value = [&](const std::string& next) {
        return !is_flag(next) && !(values.empty() ? next.ends_with(".py") : stands_alone(next));
      };
      while (i + 1 < words.size() && is_value(words[i + 1]))
        values.push_back(tree_or_text(words[++i]));
      set(key, values.empty() ? Value(true) : (values.size() == 1 ? values[0] : values), file);
    }
  }
  return others;
}

void StatedSettings::add_assignments(std::string_view text, const std::string& file) {
  for (std::size_t mark = 0; (mark = text.find_first_of("=:", mark + 1)) != text.npos;) {
    const std::size_t end = text.find_last_not_of(" \"'", mark - 1) + 1;
    std::size_t first = end;
    while (first > 0 && is_in_name(text[first - 1])) --first;
    const std::string_view name = text.substr(first, end - first);
    std::string_view rest = text.substr(mark + 1, 512);
    rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
    if (name.empty() || rest.empty() || std::isalpha(static_cast<unsigned char>(name[0])) == 0)
      continue;
    const bool is_quoted = is_among(rest[0], '"', '\'');
    const std::string_view value =
        is_quoted ? before(rest.substr(1), rest.substr(0, 1))
                  : rest.substr(0, std::ranges::find_if_not(rest, is_in_name) - rest.begin());
    // The first counts, since a log's later lines are its steps.
    if (!value.empty() && find(setting_key(name)) == nullptr) set(name, value, file);
  }
}

void StatedSettings::add_phrase(std::string_view text, std::string_view phrase,
                                const std::string& file) {
  const std::string_view head = before(phrase, "{");
  for (std::size_t at = text.find(head); at < text.size(); at = text.find(head, at + 1)) {
    std::string_view rest = before(text.substr(at + head.size(), 4096), "\n");
    std::string_view open = after(phrase, "{");
    Value::Map found;
    for (; !open.empty(); open = after(open, "{")) {
      const std::string_view next = before(after(open, "}"), "{");
      const std::size_t end = next.empty() ? rest.size() : rest.find(next);
      if (end == rest.npos) break;
      found.emplace_back(std::string(before(open, "}")), std::string(rest.substr(0, end)));
      rest.remove_prefix(end + next.size());
    }
    if (open.empty()) return add_tree(found, file);
  }
}

void StatedSettings::add_arguments(std::string_view text, const std::string& file) {
  Arguments arguments;
  for (const std::string_view line : split(text, '\n')) arguments.read(line);
  for (const auto& [name, value] : arguments.all()) set(name, value, file);
}

void StatedSettings::interpolate(const std::map<std::string, std::string>& variables) {
  for (auto& [key, setting] : all_) {
    // Innermost first, and never for ever.
    for (int i = 0; i < 16 && setting.value.is<std::string>(); ++i) {
      std::string text = setting.value.text();
      const std::size_t open = text.rfind("${");
      const std::size_t close = text.find('}', open);
      if (close == text.npos || text.size() > 4096) break;
      std::string inner = text.substr(open + 2, close - open - 2);
      if (inner.starts_with("oc.env:")) inner.erase(0, 7);
      const std::size_t stop = inner.find_first_of(":,");
      std::string name = inner.substr(0, stop);
      if (name.starts_with('.')) name = key.substr(0, key.rfind('.') + 1) + name.substr(1);
      // Hydra puts a file under its group's name.
      if (find(setting_key(name)) == nullptr && find(setting_key(after(name, "."))) != nullptr)
        name = std::string(after(name, "."));
      std::string found = shell::Unknown{name}.marked();
      if (stop != inner.npos)
        found = inner.substr(stop + (inner.substr(stop).starts_with(":-") ? 2 : 1));
      if (const StatedSetting* other = find(setting_key(name));
          other != nullptr && other != &setting)
        found =
            other->value.is<std::string>() ? other->value.text() : to_compact_json(other->value);
      const std::optional<double> x = as_number(trimmed(before(found, ",")));
      const std::optional<double> y = as_number(trimmed(after(found, ",")));
      if (name == "multiply" && x && y) found = to_compact_json(Value(*x * *y));
      if (variables.contains(name)) found = variables.at(name);
      setting.value = typed(text.replace(open, close + 1 - open, found));
    }
  }
}

const StatedSetting* StatedSettings::find(std::string_view key, bool by_last_name) const {
  if (const auto exact = all_.find(key); exact != all_.end()) return &exact->second;
  if (!by_last_name) return nullptr;
  const std::string ending = "." + std::string(key);
  const StatedSetting* nearest = nullptr;
  for (const auto& [own, setting] : all_) {
    if (own.ends_with(ending) && !own.starts_with("launcher.") &&
        (nearest == nullptr || setting.spelling.size() < nearest->spelling.size()))
      nearest = &setting;
  }
  return nearest;
}

}  // namespace flopcast
