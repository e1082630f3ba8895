#include <fmt/core.h>
#include <algorithm>
#include <map>
#include <sstream>

#include "core/base/error.h"
#include "core/model/limits.h"
#include "core/model/readers.h"
#include "core/model/traits.h"

namespace flopcast {
namespace {

// A key of a layer may hold a pattern, which repeats from the first layer on: a list, or in a
// table's cell words between spaces.
class Shape {
 public:
  Shape(const Fields& keys, Count layers) : keys_(keys), layers_(layers) {}

  Term key(std::string_view name, Count layer) {
    const Value& value = keys_.raw(name);
    const bool has_words = value.is<std::string>() && value.text().find(' ') != std::string::npos;
    if (!value.is<Value::List>() && !has_words) return {value, std::string(name), keys_.origin()};
    auto [known, is_new] = patterns_.try_emplace(std::string(name));
    Value::List& items = known->second;
    if (is_new) items = has_words ? words(value.text()) : value.list();
    if (items.empty() || std::ssize(items) > layers_) {
      keys_.fail(name, fmt::format("has {} items for {} layers; give one for each layer, or a "
                                   "shorter pattern to repeat",
                                   items.size(), layers_));
    }
    // "28 672" is one number, written with a separator.
    if (has_words && items.size() == 2 && items[1].text().size() == 3 && !items[0].text().empty() &&
        items[0].text().size() < 3 && items[0].text() != "0")
      keys_.fail(name, "could be one number or two; remove the space, or write the pattern twice");
    return {items[layer % items.size()], std::string(name), keys_.origin()};
  }

  bool has_patterns() const { return !patterns_.empty(); }

 private:
  static Value::List words(const std::string& text) {
    Value::List found;
    std::istringstream stream(text);
    for (std::string word; stream >> word;) found.emplace_back(word);
    return found;
  }

  const Fields& keys_;
  Count layers_;
  std::map<std::string, Value::List> patterns_;
};

// The traits that a shape spells otherwise, or that follow from its other keys.
Term trait_of(std::string_view trait, const Traits& keys, const Transformer& model, Count layer) {
  const auto either = [&](std::string_view first, std::string_view second) {
    return keys.get(keys.has(first) ? first : second);
  };
  if (trait == "gated_mlp") return {model.norms.rms};
  if (trait == "qkv_bias" && keys.has(trait)) return keys.get(trait);
  if (is_among(trait, "qkv_bias", "output_bias", "mlp_bias", "expert_bias"))
    return keys.has("bias") ? keys.get("bias") : Term{!model.norms.rms};
  if (trait == "attention_dropout") return {model.dropout ? 1 : 0};
  if (trait == "head_dim") return either("qk_head_dim", "head_dim");
  if (trait == "expert_ffn_hidden") return either(trait, "ffn_hidden");
  if (trait == "sliding_window" && layer % 2 == 0) return either("alternate_layer_window", trait);
  if (trait == "mla") return {keys.size("kv_lora_rank", kWidthOrNone, 0) > 0};
  if (trait == "without_mlp") return {keys.size("ffn_hidden", kWidthOrNone) == 0};
  if (trait == "expert_layer") {
    return {keys.size("experts", kExpertsOrNone, 0) > 0 &&
            layer >= keys.size("dense_layers", {0, 1.0 * keys.size("layers", kLayers)}, 0)};
  }
  if (trait == "rope_head_dim" && !keys.has(trait) && trait_of("mla", keys, model, layer).truth()) {
    const Traits own{[&](std::string_view name) { return trait_of(name, keys, model, layer); }};
    const Count key = own.size("head_dim", kWidth, model.hidden / keys.size("heads", kHeads));
    return {std::max<Count>(key - keys.size("v_head_dim", kWidth, key), 0)};
  }
  return keys.get(trait);
}

void read_layers(const Fields& keys, Transformer& model) {
  const Count layers = keys.integer("layers", kLayers);
  Shape shape(keys, layers);
  // Without patterns, a layer is like the second before it, unless the dense layers end between.
  const Count dense_layers = keys.integer("dense_layers", kWidthOrNone, 0);
  for (Count i = 0; i < layers; ++i) {
    if (i >= 2 && !shape.has_patterns() && (i < dense_layers || i >= dense_layers + 2)) {
      model.layers.push_back(Layer(model.layers[i - 2]));
      continue;
    }
    const Traits own{[&](std::string_view name) { return shape.key(name, i); }};
    const Traits traits{[&](std::string_view name) { return trait_of(name, own, model, i); }};
    model.layers.push_back(read_layer(traits, model.hidden, model.causal));
    if (model.stated_ffn_hidden == 0)
      model.stated_ffn_hidden = own.size("ffn_hidden", kWidthOrNone, 0);
  }
  if (model.attention().shares_kv)
    keys.fail("shares_kv", "is on in the first layer of attention; give a pattern such as [0, 1]");
  // Else a 0 is more likely a slip than a model without MLPs.
  if (model.stated_ffn_hidden == 0 && !keys.has("mixer") && !model.has_experts())
    keys.fail("ffn_hidden", "0 is out of range; give the MLP's width, or for none name a mixer");
  keys.allow({"head_dim", "sliding_window", "top_k", "expert_ffn_hidden", "shared_expert_ffn"});
}

}  // namespace

Transformer read_shape(const Fields& shape, std::string name, bool gpt_has_dropout) {
  Transformer model{.name = std::move(name)};
  shape.integer("layers", kLayers);
  model.hidden = shape.integer("hidden", kWidth);
  model.vocab = shape.integer("vocab", kVocabulary);
  model.output.tied_embeddings = shape.flag("tied_embeddings", false);
  model.mtp_layers = shape.integer("mtp_layers", {0, 16}, 0);
  model.context_length = shape.integer("seq_len", kLength, 2048);
  model.streams = shape.integer("streams", kStreams, 1);
  model.input.per_layer_vocab = shape.integer("per_layer_vocab", kVocabulary, model.vocab);

  const bool is_gated = shape.flag("gated_mlp", true);
  model.norms.rms = is_gated;
  model.input.positions =
      shape.choice("positions", is_gated ? Positions::rotary : Positions::learned);
  model.dropout = shape.flag("dropout", gpt_has_dropout && !is_gated);
  read_layers(shape, model);
  model.norms.rms = shape.flag("rms_norm", is_gated);
  check_size(model, shape.origin());
  return model;
}

void check_size(const Transformer& model, const std::string& origin) {
  constexpr double kMostParameters = 1e15;
  const Workload workload = build_workload(model);
  double parameters = 0;
  for (std::size_t i = 0; i < workload.blocks.size(); ++i)
    parameters += 1.0 * workload.repeats(i) * count(workload.blocks[i], 1).parameters;
  if (parameters > kMostParameters) {
    refuse("{}: these sizes make {:.3g} parameters, past the limit of {:g}; check them",
           origin.empty() ? model.name : origin, parameters, kMostParameters);
  }
}

}  // namespace flopcast
