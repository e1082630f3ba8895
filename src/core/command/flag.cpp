#include "core/command/flag.h"

#include <fmt/format.h>
#include <algorithm>

namespace flopcast {

std::string key_of_flag(std::string_view name) {
  std::string key(name);
  std::ranges::replace(key, '-', '_');
  return key;
}

std::string flag_of_key(std::string_view key) {
  std::string name(key);
  std::ranges::replace(name, '_', '-');
  return name;
}

std::string Flag::key() const { return key_of_flag(name); }

std::string Flag::description() const {
  if (fallback.is_null()) return help;
  return fmt::format(
      "{}; by default {}", help,
      fallback.is<std::string>() ? fallback.text() : fmt::to_string(fallback.number()));
}

namespace flag {

Flag on(const char* name, const char* help) { return {toggle, name, "", help}; }

Flag count(const char* name, const char* help, std::optional<Range> range, Value fallback) {
  return {integer, name, "N", help, range, std::move(fallback)};
}

Flag real(const char* name, const char* placeholder, const char* help, std::optional<Range> range,
          Value fallback) {
  return {number, name, placeholder, help, range, std::move(fallback)};
}

Flag choice(const char* name, std::span<const std::string_view> choices, const char* help,
            Value fallback) {
  return {text, name, fmt::to_string(fmt::join(choices, "|")), help, {}, std::move(fallback)};
}

Flag counts(const char* name, const char* help, Range range, const char* fallback) {
  return {list, name, "LIST", help, range, fallback};
}

Flag repeated(Flag once) {
  once.repeats = true;
  return once;
}

Flag any_model() {
  return {model, "model", "MODEL",
          "A catalogue name, a Hugging Face id, a config.json, or a folder that holds one"};
}

Flag images(const char* help) { return count("images", help, Range{0, 4096}); }

Flag image_size() { return {text, "image-size", "PIXELS", "As 896, or 1280x720; by default 896"}; }

Flag any_gpu(const char* help) { return {machine, "gpu", "GPU", help}; }

Flag decimal_mark() {
  return choice("decimal", spelt("point", "comma"),
                "A table's decimal mark, where its numbers do not show it");
}

Flag set_in_file() {
  return repeated(
      {settings, "set", "KEY=VALUE", "Set one key; in a file, dots lead to nested keys"});
}

}  // namespace flag
}  // namespace flopcast
