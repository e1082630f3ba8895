#include "core/model/vision.h"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include "core/base/text.h"

namespace flopcast {
namespace {

constexpr Count kUsualImageSize = 896;

enum class TowerUse { trained, frozen };
constexpr auto names(TowerUse) { return spelt("trained", "frozen"); }

struct Patches {
  Count tiles;
  Count each;
};

Patches patches_of(const Vision& vision, const Images& images) {
  if (vision.tile_size > 0) {
    const Count tiles = std::min(
        ceil_div(images.width, vision.tile_size) * ceil_div(images.height, vision.tile_size),
        vision.most_tiles);
    return {tiles + (vision.thumbnail && tiles > 1 ? 1 : 0), vision.tile_patches};
  }
  // Each side is rounded to whole tokens.
  const double token = vision.patch_size * std::sqrt(vision.merge);
  const auto tokens = [&](Count side) { return std::max<Count>(std::llround(side / token), 1); };
  return {1, tokens(images.width) * tokens(images.height) * vision.merge};
}

Workload projector_of(const Vision& vision) {
  return {.name = "projector",
          .width = vision.tower.hidden,
          .blocks = {{"input"}, {"output", operators_of(vision.projector, vision.tower)}}};
}

bool attends_to_images(const Transformer& model) {
  return model.layers.count<CrossAttention>() > 0;
}

void read_image_size(const Fields& settings, Images& images) {
  const Value& given = settings.raw("image_size");
  const std::string text = given.is<std::string>() ? lowercase(given.text()) : "";
  const std::size_t cross = text.find('x');
  const auto side = [&](const Value& number) {
    return Fields(Value::Map{{"image_size", number}}, settings.origin())
        .integer("image_size", {1, 1 << 14});
  };
  images.width = side(cross == text.npos ? given : Value(text.substr(0, cross)));
  images.height = cross == text.npos ? images.width : side(text.substr(cross + 1));
}

}  // namespace

Count Vision::parameters() const {
  return count(build_workload(tower), 1).parameters + count(projector_of(*this), 1).parameters;
}

Count image_tokens(const Transformer& model) {
  if (model.images.count == 0) return 0;
  const Patches patches = patches_of(*model.vision, model.images);
  return model.images.count * patches.tiles *
         std::max<Count>(patches.each / model.vision->merge, 1);
}

std::vector<Stem> stems_of(const Transformer& model) {
  if (model.images.count == 0) return {};
  const Patches patches = patches_of(*model.vision, model.images);
  const Count tiles = model.images.count * patches.tiles;
  Workload tower = build_workload(model.vision->tower);
  for (Block& block : tower.blocks) block.is_frozen = !model.images.trains_tower;
  return {{std::move(tower), tiles, patches.each},
          {projector_of(*model.vision), tiles, image_tokens(model) / tiles}};
}

void read_images(const Fields& settings, Transformer& model, Warnings& warnings) {
  Images& images = model.images;
  // Layers that attend to images have no work without one.
  const Count least = model.vision && attends_to_images(model) ? 1 : 0;
  images.count = settings.integer("images", {1.0 * least, 4096}, least);
  if (images.count == 0) {
    for (const char* key : {"image_size", "vision"}) {
      if (settings.has(key)) settings.fail(key, "needs images; give their number with --images");
    }
    if (model.vision && !settings.has("images")) {
      warnings.add(Concern::assumed,
                   "the vision tower of {} is left out; to price it, give --images", model.name);
    }
    return;
  }
  if (!model.vision) {
    settings.fail("images",
                  fmt::format("needs a vision tower, and none is known of {}; name a config.json "
                              "that has one, or trace the model (docs/tracing.md)",
                              model.name));
  }
  const Vision& vision = *model.vision;
  images.trains_tower = settings.choice("vision", TowerUse::trained) == TowerUse::trained;
  const bool has_one_size = vision.tile_size > 0 && vision.most_tiles == 1;
  images.width = images.height = has_one_size ? vision.tile_size : kUsualImageSize;
  if (!settings.has("image_size")) return;
  read_image_size(settings, images);
  if (has_one_size && (images.width != vision.tile_size || images.height != vision.tile_size)) {
    warnings.add(Concern::ignored,
                 "image_size changes nothing here: {} makes {} patches of any image", model.name,
                 vision.tile_patches);
  }
}

Value image_keys(const Transformer& model) {
  const Images& images = model.images;
  if (images.count == 0) return {};
  return Value::Map{
      {"images", images.count},
      {"image_size", fmt::format("{}x{}", images.width, images.height)},
      {"vision", name_of(images.trains_tower ? TowerUse::trained : TowerUse::frozen)}};
}

std::string images_obstacle(const Transformer& model, Count seq_len) {
  const Count tokens = image_tokens(model);
  if (tokens <= seq_len || attends_to_images(model)) return "";
  return fmt::format(
      "{} of {}x{} pixels make {} tokens, which are part of a sequence of only {}; lengthen it, or "
      "use fewer or smaller images",
      model.images.count, model.images.width, model.images.height, tokens, seq_len);
}

}  // namespace flopcast
