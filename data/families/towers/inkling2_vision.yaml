extends: towers/_merging
terms:
  merge_side: adapter_merge_size ?? spatial_merge_size
traits:
  ffn_hidden: intermediate_size ?? int(hidden_size * mlp_ratio)
  attention_dropout: attention_dropout
  embedding_norm: true
  without_final_norm: true
  patch_size: native_patch_size ?? patch_size
  merge: merge_side * merge_side
input_parts:
  patches: {gemm: [num_channels * trait.patch_size * trait.patch_size, hidden_size], bias: false}
  positions: {table: [posemb_grid_size * posemb_grid_size, hidden_size]}
  class_token: {weights: hidden_size}
  class_position: {weights: hidden_size}
layer_parts:
  branch_scales: {weights: 2 * hidden_size}
projector:
  up: {gemm: [joined, projection_hidden_dim], bias: projector_bias}
  down: {gemm: [projection_hidden_dim, text_hidden_size], bias: projector_bias}
defaults:
  num_hidden_layers: 23
  hidden_size: 1024
  intermediate_size: null
  mlp_ratio: 4
  patch_size: 20
  posemb_grid_size: 32
  projection_hidden_dim: 4096
  text_hidden_size: 4608
