extends: towers/_vit
terms:
  patch_width: at(patch_size, 1)
traits:
  rms_norm: norm_type == 'rms_norm'
  without_final_norm: true
  qkv_bias: attention_bias
  dropout: hidden_dropout_prob
  attention_dropout: attention_dropout
  patch_size: at(patch_size, 0)
  tile_size: at(image_size, 0)
  tile_patches: >-
    (at(image_size, 0) // at(patch_size, 0)) * (at(image_size, 1) // at(patch_size, 1)) + 1
input_parts:
  patches: {gemm: [num_channels * trait.patch_size * patch_width, hidden_size]}
  class_token: {weights: hidden_size}
  mask_token: {weights: hidden_size, if: use_mask_token}
  positions: {table: [trait.tile_patches, hidden_size], if: use_absolute_position_embeddings}
# These norms keep their kind whatever norm_type says.
layer_parts:
  qk_norm: {norm: hidden_size, times: 2, if: use_qk_norm}
  layer_scales: {weights: 2 * hidden_size}
output_parts:
  norm: {norm: hidden_size, bias: true, if: not use_mean_pooling}
defaults:
  num_hidden_layers: 24
  hidden_size: 1024
  intermediate_size: 4096
  num_attention_heads: 16
  image_size: 448
  patch_size: 14
  use_absolute_position_embeddings: true
  use_mean_pooling: true
