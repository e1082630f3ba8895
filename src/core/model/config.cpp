// A config.json holds a language model, or a multimodal model with one inside it.
#include <fmt/core.h>

#include "core/base/text.h"
#include "core/model/family.h"
#include "core/model/limits.h"
#include "core/model/readers.h"
#include "core/model/vision.h"

namespace flopcast {
namespace {

void read_stream(const Traits& traits, Transformer& model) {
  model.hidden = traits.size("hidden", kWidth);
  model.streams = traits.size("streams", kStreams, 1);
  model.hyper_connections = !traits.flag("own_stream_weights");
  model.norms.rms = traits.flag("rms_norm");
  model.norms.weight = !traits.flag("norm_without_weight");
  model.norms.bias = !traits.flag("norm_without_bias");
  model.causal = !traits.flag("bidirectional");
  model.dropout = traits.fraction("dropout", 0) > 0;
  if (traits.flag("spelt_out_gelu")) model.habits.activation = Spelling::spelt_out_gelu;
  if (traits.flag("relu")) model.habits.activation = Spelling::relu;
  if (model.norms.rms && traits.flag("fp32_norm_weight")) model.habits.norm = Spelling::fp32_norm;
  model.habits.keeps_fused_qkv = traits.flag("keeps_fused_qkv");
  model.input.positions = traits.choice("positions", Positions::rotary);
  model.input.norm = traits.flag("embedding_norm");
  model.output.norm = !traits.flag("without_final_norm");
}

void read_input(const Traits& traits, Transformer& model) {
  model.vocab = traits.size("vocab", kVocabulary);
  model.context_length = traits.size("context_length", kLength);
  model.input.reserved_positions = traits.size("reserved_positions", kLengthOrNone, 0);
  model.input.position_buckets = traits.size("position_buckets", kLength, 0);
  model.input.token_types = traits.size("token_types", kLengthOrNone, 0);
  model.input.width = traits.size("embedding_width", kWidth, 0);
  model.input.untied_copies = traits.size("untied_copies", {0, 1e15}, 0);
  model.input.per_layer_vocab = traits.size("per_layer_vocab", kVocabulary, model.vocab);
}

void read_output(const Traits& traits, Transformer& model) {
  model.output.language_head = !traits.flag("without_language_head");
  model.output.tied_embeddings = model.output.language_head && traits.flag("tied_embeddings");
  model.output.head_transform = traits.flag("head_transform");
  model.output.head_bias = traits.flag("head_bias");
  model.output.pooler = traits.flag("pooler");
  model.output.labels = traits.size("labels", kVocabulary, 0);
  model.output.labels_per_token = traits.flag("labels_per_token");
}

void read_layers(const FamilyConfig& config, Transformer& model) {
  const Count layers = config.traits().size("layers", kLayers);
  const Count decoder_layers = config.traits().size("decoder_layers", kLayers, 0);
  for (Count i = 0; i < layers; ++i) {
    Layer layer = read_layer(config.traits(i), model.hidden, model.causal && decoder_layers == 0);
    layer.stack = decoder_layers > 0 ? Stack::encoder : Stack::only;
    layer.parts = config.parts("layer_parts", i);
    model.layers.push_back(layer);
  }
  for (Count i = 0; i < decoder_layers; ++i) {
    Layer layer = read_layer(config.decoder_traits(i), model.hidden, model.causal);
    layer.stack = Stack::decoder;
    model.layers.push_back(layer);
  }
  const Term stated = config.traits().get("ffn_hidden");
  model.stated_ffn_hidden =
      stated.is_null() ? model.any_mlp().ffn_hidden : stated.integer(kWidthOrNone);
  model.input.parts = config.parts("input_parts");
  model.output.parts = config.parts("output_parts");
}

Transformer read_language_model(const FamilyConfig& config, std::string name) {
  Transformer model{.name = std::move(name), .family = config.model_type()};
  read_stream(config.traits(), model);
  read_input(config.traits(), model);
  read_output(config.traits(), model);
  read_layers(config, model);
  model.constants = read_constants(config);
  return model;
}

Vision read_vision(const FamilyConfig& tower, const FamilyConfig& multimodal) {
  Vision vision{.tower = {.name = "vision", .output = {.language_head = false}}};
  read_stream(tower.traits(), vision.tower);
  read_layers(tower, vision.tower);
  vision.projector = tower.parts("projector");
  std::ranges::copy(multimodal.parts("projector"), std::back_inserter(vision.projector));

  // How images are cut is the whole model's to say, if it does.
  const Traits traits{[&](std::string_view trait) {
    return (multimodal.traits().has(trait) ? multimodal : tower).traits().get(trait);
  }};
  constexpr Range kPixels{1, 1 << 14};
  vision.patch_size = traits.size("patch_size", kPixels);
  vision.merge = traits.size("merge", {1, 1 << 16}, 1);
  vision.tile_size = traits.size("tile_size", {0, kPixels.most}, 0);
  const Count side = vision.tile_size / vision.patch_size;
  vision.tile_patches = traits.size("tile_patches", kWidth, std::max<Count>(side * side, 1));
  vision.most_tiles = traits.size("most_tiles", {1, 1024}, 1);
  vision.thumbnail = traits.flag("thumbnail");
  return vision;
}

// A multimodal family and its text part may share one name.
Value family_of(const std::string& folder, std::string type) {
  if (type.starts_with('_') || type.find('/') != type.npos) return {};
  Value family = load_family(folder + type);
  if (!family.is_null() || !type.ends_with("_text")) return family;
  return load_family(folder + type.erase(type.rfind('_')));
}

Value language_family(const Term& type, const Value& keys, Warnings& warnings) {
  if (type.is_null())
    type.fail(fmt::format("is missing; name a config.json, or {}", kByShapeOrTrace));
  const std::string name = type.field().text(type.key);
  if (Value family = family_of("", name); !family.is_null()) return family;
  if (keys["kv_lora_rank"].is_null()) {
    const std::string slip = closest(name, family_names());
    type.fail(fmt::format("{} is unknown{}; {}", in_quotes(name),
                          slip.empty() ? "" : fmt::format(" (the nearest known is {})", slip),
                          kByShapeOrTrace));
  }
  warnings.add(
      Concern::assumed,
      "{}: model_type {} is unknown; as it has kv_lora_rank, it is assumed to be built "
      "like DeepSeek-V3: MLA, RMS norms, gated MLPs, and any experts after the first dense "
      "layers",
      type.origin, in_quotes(name));
  return load_family("_unknown_latent");
}

struct Inner {
  std::string path;
  Value keys;
};

// The keys of the text model or of the tower: the config's, or else the whole model's defaults.
Inner inner_keys(const FamilyConfig& multimodal, const Fields& whole, const std::string& part) {
  const Term path = multimodal.traits().get(part);
  Inner inner{path.is_null() ? "" : path.field().text(path.key)};
  inner.keys = inner.path.empty() ? whole.all() : whole.all().at(inner.path);
  if (inner.keys.is_null()) inner.keys = multimodal.section(part + "_defaults");
  if (!inner.keys.is_null() && !inner.keys.is<Value::Map>())
    whole.fail(inner.path, "is no set of keys; check the file");
  return inner;
}

void add_vision(FamilyConfig& multimodal, const FamilyConfig& text, const Fields& keys,
                Transformer& model, Warnings& warnings) {
  const Term type = multimodal.traits().get("vision_type");
  const std::string name = type.is_null() ? "" : type.field().text(type.key);
  Value family = name.empty() ? Value() : family_of(kTowers, name);
  if (family.is_null()) {
    if (!name.empty() || keys.has("vision_config")) {
      warnings.add(Concern::assumed, "{}: vision_config is left out; only the text model counts",
                   keys.origin());
    }
    return;
  }
  const Inner inner = inner_keys(multimodal, keys, "vision");
  FamilyConfig tower(std::move(family), name, keys, inner.keys, inner.path);
  tower.link("text", text);
  multimodal.link("vision", tower);
  tower.check(warnings);
  const auto vision = std::make_shared<Vision>(read_vision(tower, multimodal));
  check_size(vision->tower, keys.origin());
  model.vision = vision;
}

}  // namespace

Transformer read_config(const Fields& keys, std::string name, Warnings& warnings) {
  const std::string type = keys.text("model_type", "");
  Value family = type.ends_with("_text") ? Value() : family_of(kMultimodal, type);
  if (family.is_null()) family = load_family(std::string(kMultimodal) + "_unknown");
  FamilyConfig multimodal(std::move(family), type, keys, keys.all());
  multimodal.check(warnings);

  const Inner inner = inner_keys(multimodal, keys, "text");
  const Term text_type = multimodal.traits().get("text_type");
  Value text_family = language_family(text_type, inner.keys, warnings);
  const FamilyConfig text(std::move(text_family), text_type.value.text(), keys, inner.keys,
                          inner.path);
  text.check(warnings);
  multimodal.link("text", text);

  Transformer model = read_language_model(text, std::move(name));
  // The head belongs to the whole model.
  if (const Term tied = multimodal.traits().get("tied_embeddings"); !tied.is_null())
    model.output.tied_embeddings = model.output.language_head && tied.truth();
  if (multimodal.traits().flag("without_head_bias")) model.output.head_bias = false;
  std::ranges::copy(multimodal.parts("input_parts"), std::back_inserter(model.input.parts));
  add_vision(multimodal, text, keys, model, warnings);
  check_size(model, keys.origin());
  return model;
}

}  // namespace flopcast
