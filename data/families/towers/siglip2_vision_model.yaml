# It stretches its table of positions over an image of any size.
extends: towers/siglip_vision_model
traits:
  tile_size: null
  tile_patches: null
input_parts:
  positions: {table: [num_patches, hidden_size]}
defaults: {num_patches: 256}
