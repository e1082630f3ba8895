// Other people's names for the catalogue's models.
#include <algorithm>

#include "core/base/names.h"
#include "core/io/scan.h"
#include "core/io/yaml.h"
#include "core/model/catalogue.h"

namespace flopcast {
namespace {

const Value& hub_ids() {
  static const Value ids = embedded_yaml("hub-ids.yaml");
  return ids;
}

}  // namespace

std::string_view model_in_path(std::string_view path) {
  path = before(path, "/snapshots/");
  while (path.ends_with('/')) path.remove_suffix(1);
  path.remove_prefix(path.rfind('/') + 1);
  return path.starts_with("models--") ? path.substr(path.rfind("--") + 2) : path;
}

std::string bare_model_name(std::string_view name) {
  constexpr auto kTrimmings =
      spelt("meta", "instruct", "chat", "it", "hf", "fp8", "awq", "gptq", "dynamic", "kv", "bf16",
            "fp4", "nvfp4", "mxfp4", "int4", "int8", "w4a16", "w8a8", "quantized", "bnb", "4bit",
            "unsloth", "2507", "thinking");
  std::string spelt_out(before(model_in_path(name), "-v0."));
  // 1.3b is not 13b.
  for (std::size_t i = 1; i < spelt_out.size(); ++i) {
    if (spelt_out[i] == '.' && std::isdigit(static_cast<unsigned char>(spelt_out[i - 1])) != 0)
      spelt_out[i] = 'p';
  }
  std::string bare;
  const std::string plain = snake_case(spelt_out);
  for (const std::string_view word : split(plain, '_')) {
    if (std::ranges::count(kTrimmings, word) == 0) bare += word;
  }
  return bare;
}

std::string catalogue_model_like(std::string_view name) {
  const std::string bare = bare_model_name(name);
  for (const std::string& each : catalogue_models()) {
    if (bare_model_name(each) == bare) return each;
  }
  for (const auto& [entry, ids] : hub_ids().map()) {
    const auto is_like = [&](const Value& id) { return bare_model_name(id.text()) == bare; };
    if (std::ranges::any_of(ids.list(), is_like)) return entry;
  }
  return "";
}

std::string catalogue_model_of_id(std::string_view id) {
  const auto is_it = [&](const Value& each) { return lowercase(each.text()) == lowercase(id); };
  for (const auto& [entry, ids] : hub_ids().map()) {
    if (std::ranges::any_of(ids.list(), is_it)) return entry;
  }
  return "";
}

bool sounds_quantised(std::string_view name) {
  const std::string plain = lowercase(model_in_path(name));
  return std::ranges::any_of(spelt("fp8", "fp4", "awq", "gptq", "int4", "int8", "w4a16", "w8a8"),
                             [&](std::string_view word) { return contains(plain, word); });
}

}  // namespace flopcast
