// A vision tower cuts an image into patches and encodes them; a projector merges these into the
// language model's tokens.
#pragma once

#include "core/io/fields.h"
#include "core/model/transformer.h"

namespace flopcast {

struct Vision {
  Transformer tower;
  std::vector<Part> projector;
  Count patch_size = 0;  ///< In pixels.
  Count merge = 1;       ///< The patches that make one token.
  // A tower takes an image whole, or else only tiles of one size, to which it is resized.
  Count tile_size = 0;
  Count tile_patches = 0;
  Count most_tiles = 1;
  bool thumbnail = false;  ///< Several tiles come with one more, of the whole image.

  Count parameters() const;
};

/// Those that the images of one sequence become.
Count image_tokens(const Transformer& model);

/// The tower and its projector; none without images.
std::vector<Stem> stems_of(const Transformer& model);

/// Reads `images`, `image_size` and `vision`.
void read_images(const Fields& settings, Transformer& model, Warnings& warnings);
/// In the form that read_images() takes; null without images.
Value image_keys(const Transformer& model);

/// Why the images do not fit a sequence so long, to follow "images"; else empty.
std::string images_obstacle(const Transformer& model, Count seq_len);

}  // namespace flopcast
