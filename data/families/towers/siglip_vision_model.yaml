extends: towers/_vit
terms:
  pools: vision_use_head
traits:
  attention_dropout: attention_dropout
  tile_size: image_size
  tile_patches: (image_size // patch_size) * (image_size // patch_size)
input_parts:
  positions: {table: [trait.tile_patches, hidden_size]}
# The pooling head has one query for an image. Priced on every patch, it is overstated.
output_parts:
  pooling_probe: {weights: hidden_size, if: pools}
  pooling_attention: {gemm: [hidden_size, hidden_size], bias: true, times: 4, if: pools}
  pooling_norm: {norm: hidden_size, bias: true, if: pools}
  pooling_up: {gemm: [hidden_size, intermediate_size], bias: true, if: pools}
  pooling_down: {gemm: [intermediate_size, hidden_size], bias: true, if: pools}
defaults:
  num_hidden_layers: 12
  hidden_size: 768
  intermediate_size: 3072
  num_attention_heads: 12
  image_size: 224
  patch_size: 16
  vision_use_head: true
