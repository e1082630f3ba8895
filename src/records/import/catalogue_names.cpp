#include "records/import/catalogue_names.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/fit/folds.h"
#include "core/hardware/catalogue.h"
#include "core/io/json.h"
#include "core/io/scan.h"
#include "core/model/catalogue.h"

namespace flopcast::records {
namespace {

std::vector<std::string> words_of(std::string_view name) {
  const std::string plain = snake_case(name);
  const std::vector<std::string_view> parts = split(plain, '_');
  return {parts.begin(), parts.end()};
}

bool has(const std::vector<std::string>& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

// Whether nothing in the device's name speaks against the catalogue's.
bool may_be(const std::vector<std::string>& device, const std::vector<std::string>& machine) {
  const auto is_other_size = [&](const std::string& word) {
    return word.ends_with("gb") && !has(machine, word);
  };
  return has(device, machine.front()) && has(device, "pcie") == has(machine, "pcie") &&
         has(device, "nvl") == has(machine, "nvl") && !has(device, "mig") &&
         std::ranges::none_of(device, is_other_size);
}

// A report asks for each of its records.
const Transformer& shape_of(const std::string& catalogued) {
  thread_local std::map<std::string, Transformer> shapes;
  Warnings ignored;
  if (!shapes.contains(catalogued))
    shapes.emplace(catalogued, read_model(catalogue_model(catalogued).keys, catalogued, ignored));
  return shapes.at(catalogued);
}

}  // namespace

void set_device(Record& record, std::string_view device) {
  record.machine = device;
  std::vector<std::string> found = catalogue_machines();
  const std::vector<std::string> named = words_of(device);
  std::erase_if(found, [&](const std::string& name) { return !may_be(named, words_of(name)); });
  if (found.size() != 1) return;
  record.machine = found.front();
  record.set("gpu", found.front());
}

void set_model(Record& record, std::string_view name, std::optional<double> parameters) {
  record.workload = name;
  const std::string bare = bare_model_name(name);
  static const auto catalogue = [] {
    std::vector<std::pair<std::string, std::string>> named;
    for (const std::string& each : catalogue_models())
      named.emplace_back(each, bare_model_name(each));
    return named;
  }();
  auto known = pointers_to(catalogue);
  std::ranges::stable_partition(known, [&](const auto* each) { return each->second == bare; });
  for (const auto* entry : known) {
    const std::string& each = entry->first;
    const bool is_named = entry->second == bare;
    // torchtitan's "llama3 405B" is llama-3.1-405b: of one family, and of the very same size.
    if (!is_named && !(parameters && bare.starts_with(words_of(each).front()))) continue;
    const Transformer& model = shape_of(each);
    if (parameters && std::abs(*parameters / count(build_workload(model), 1).parameters - 1) >
                          (is_named ? 0.01 : 0))
      continue;
    record.workload = each;
    return set_shape(record, model);
  }
}

std::string catalogue_model_of(const Record& record) {
  const Value& served = record.notes["model_id"];
  for (const std::string& name : {record.workload, served.is<std::string>() ? served.text() : ""}) {
    Record named{.parameters = Value::Map()};
    set_model(named, name);
    const bool is_catalogued = !named.parameters.map().empty();
    const auto agrees = [&](const auto& entry) {
      return to_compact_json(record.parameters[entry.first]) == to_compact_json(entry.second);
    };
    if (is_catalogued && std::ranges::all_of(named.parameters.map(), agrees)) return named.workload;
  }
  return "";
}

std::string precision_in_name(std::string_view model) {
  using Mark = std::pair<const char*, const char*>;
  const std::vector<std::string> words = words_of(model_in_path(model));
  // "GPTQ-Int8" is not in GPTQ's usual four bits.
  for (const auto& [word, precision] :
       {Mark{"fp8", "fp8"}, Mark{"nvfp4", "fp4"}, Mark{"fp4", "fp4"}, Mark{"mxfp4", "mxfp4"},
        Mark{"int8", "int8"}, Mark{"w8a8", "int8"}, Mark{"int4", "int4"}, Mark{"w4a16", "int4"},
        Mark{"awq", "int4"}, Mark{"gptq", "int4"}}) {
    if (has(words, word)) return precision;
  }
  return "";
}

void set_shape(Record& record, const Transformer& model) {
  const auto unless_zero = [](Count size) { return size > 0 ? Value(size) : Value(); };
  const auto& kinds = model.layers.distinct();
  const bool all_slide = std::ranges::count(kinds, 0, &Layer::window) == 0;
  const Value shape = Value::Map{
      {"layers", model.layers.size()},
      {"hidden", model.hidden},
      {"ffn_hidden", model.stated_ffn_hidden},
      {"heads", model.attention().heads},
      {"kv_heads", model.attention().kv_heads},
      {"head_dim", model.attention().head_dim},
      {"vocab", model.vocab},
      {"gated_mlp", model.any_mlp().gated},
      {"tied_embeddings", model.output.tied_embeddings},
      {"sliding_window", unless_zero(all_slide ? model.sliding_window() : 0)},
      {"q_lora_rank", unless_zero(model.attention().q_lora_rank)},
      {"kv_lora_rank", unless_zero(model.attention().kv_lora_rank)},
      {"qk_head_dim", {}},
      {"v_head_dim", unless_zero(model.attention().v_head_dim != model.attention().head_dim
                                     ? model.attention().v_head_dim
                                     : 0)},
      {"experts", unless_zero(model.moe().experts)},
      {"top_k", unless_zero(model.moe().top_k)},
      {"expert_ffn_hidden", unless_zero(model.moe().expert.ffn_hidden)},
      {"shared_expert_ffn", unless_zero(model.moe().shared.ffn_hidden)},
      {"dense_layers", unless_zero(model.has_experts() ? model.layers.count<Mlp>() : 0)}};
  Value::Map others = record.parameters.map();
  std::erase_if(others, [&](const auto& entry) { return shape.find(entry.first) != nullptr; });
  record.parameters = Value::Map();
  for (const auto& [key, value] : shape.map()) record.set(key, value);
  for (const auto& [key, value] : others) record.set(key, value);
}

}  // namespace flopcast::records
