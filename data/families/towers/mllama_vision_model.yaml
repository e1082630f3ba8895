extends: towers/clip_vision_model
terms:
  in_a_tile: (image_size // patch_size) * (image_size // patch_size) + 1
  shapes: (len(supported_aspect_ratios) ?? 8) + 1
traits:
  layers: num_hidden_layers + num_global_layers
  heads: num_attention_heads ?? attention_heads
  qkv_bias: false
  output_bias: false
  attention_dropout: null
  # Any image is padded to the most tiles, and these make one sequence.
  tile_patches: max_num_tiles * in_a_tile
input_parts:
  positions: {table: [in_a_tile, hidden_size]}
  tile_positions: {table: [shapes * trait.tile_patches, hidden_size]}
  tiles: {table: [shapes * max_num_tiles, hidden_size], times: 2}
  gates: {weights: 3}
layer_parts:
  gates: {weights: 2, if: layer >= num_hidden_layers}
projector:
  project: {gemm: [vision_output_dim, text.hidden], bias: true}
defaults:
  num_hidden_layers: 32
  num_global_layers: 8
  hidden_size: 1280
  intermediate_size: 5120
  num_attention_heads: null
  attention_heads: 16
  image_size: 448
  patch_size: 14
  max_num_tiles: 4
  vision_output_dim: 7680
