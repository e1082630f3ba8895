extends: towers/_vit
traits:
  embedding_norm: true
  attention_dropout: attention_dropout
  tile_size: image_size
  tile_patches: (image_size // patch_size) * (image_size // patch_size) + 1
input_parts:
  patches: {bias: false}
  class_token: {weights: hidden_size}
  positions: {table: [trait.tile_patches, hidden_size]}
defaults:
  num_hidden_layers: 12
  hidden_size: 768
  intermediate_size: 3072
  num_attention_heads: 12
  image_size: 224
  patch_size: 32
