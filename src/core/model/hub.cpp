#include "core/model/hub.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/io/http.h"

namespace flopcast {
namespace {

namespace fs = std::filesystem;

constexpr Bytes kLargestConfig = 16 * kMiB;

std::string variable(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != 0 ? value : otherwise;
}

bool is_set(const char* name) {
  return is_among(lowercase(variable(name)), "1", "on", "yes", "true");
}

// Not through read_text(), whose files a record would keep.
std::string unrecorded_text(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return std::string(trimmed(text.str()));
}

fs::path hub_home() {
  const fs::path cache = variable("XDG_CACHE_HOME", variable("HOME") + "/.cache");
  return variable("HF_HOME", cache / "huggingface");
}

std::string cached_config(std::string id) {
  const fs::path cache =
      variable("HF_HUB_CACHE", variable("HUGGINGFACE_HUB_CACHE", hub_home() / "hub"));
  const fs::path model = cache / ("models--" + id.replace(id.find('/'), 1, "--"));
  const std::string commit = unrecorded_text(model / "refs/main");
  return commit.empty() ? "" : unrecorded_text(model / "snapshots" / commit / "config.json");
}

std::string hub_token() {
  if (is_set("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  const std::string stored = unrecorded_text(variable("HF_TOKEN_PATH", hub_home() / "token"));
  std::string token(trimmed(variable("HF_TOKEN", stored)));
  if (std::ranges::any_of(token, [](char c) { return c <= ' '; }))
    refuse("the Hugging Face token holds a space or a line break; set HF_TOKEN anew");
  return token;
}

std::string why_not(const HttpResponse& response, bool has_token) {
  if (!response.failure.empty()) {
    return fmt::format(
        "the Hugging Face hub cannot be reached ({}); check the network and "
        "HF_ENDPOINT, or name the model's config.json",
        response.failure);
  }
  const std::string code = response.header("x-error-code");
  if (code == "GatedRepo" || response.status == 403) {
    return fmt::format(
        "the model is gated; accept its terms on the Hugging Face hub, and set HF_TOKEN{}",
        has_token ? " to a token of that account" : "");
  }
  if (code == "EntryNotFound") return "the model has no config.json; trace it (docs/tracing.md)";
  if (response.status == 401 && has_token && code != "RepoNotFound")
    return "the Hugging Face hub refuses the token; check HF_TOKEN";
  if (response.status == 401 || response.status == 404) {
    return "no such folder, nor a model on the Hugging Face hub; check the name, or for a private "
           "model set HF_TOKEN";
  }
  return fmt::format("the Hugging Face hub answers with status {}; try again later",
                     response.status);
}

}  // namespace

bool is_hub_id(const std::string& text) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || is_among(static_cast<char>(c), '-', '_', '.', '/');
  };
  const fs::path path(text);
  return std::ranges::count(text, '/') == 1 && std::ranges::all_of(text, is_allowed) &&
         text.find_first_of("./") != 0 && !text.ends_with('/') && text.find("..") == text.npos &&
         !is_among(lowercase(path.extension().string()), ".json", ".yaml", ".yml", ".gz");
}

std::string hub_config(const std::string& id) {
  if (std::string text = cached_config(id); !text.empty()) return text;
  if (is_set("HF_HUB_OFFLINE") || is_set("TRANSFORMERS_OFFLINE")) {
    refuse(
        "{}: no such folder, nor a model in the Hugging Face cache; unset HF_HUB_OFFLINE to "
        "download its config.json",
        id);
  }
  std::string endpoint = variable("HF_ENDPOINT", "https://huggingface.co");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  const std::string token = hub_token();
  const HttpResponse response =
      http_get(fmt::format("{}/{}/resolve/main/config.json", endpoint, id), token, kLargestConfig);
  if (!response.failure.empty() || response.status != 200)
    refuse("{}: {}", id, why_not(response, !token.empty()));
  return response.body;
}

}  // namespace flopcast
