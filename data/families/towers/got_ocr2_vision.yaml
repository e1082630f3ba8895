# SAM's encoder. Each convolution is a GEMM on the positions under its kernel.
extends: towers/_vit
terms:
  side: image_size // patch_size
traits:
  ffn_hidden: mlp_dim
  qkv_bias: qkv_bias
  attention_dropout: attention_dropout
  without_final_norm: true
  sliding_layer: window_size and not (layer in global_attn_indexes)
  sliding_window: window_size * window_size
  tile_size: image_size
  merge: 16
input_parts:
  positions: {table: [side * side, hidden_size], if: use_abs_pos}
layer_parts:
  relative_positions:
    gemm: [hidden_size // trait.heads, 2 * (window_size if trait.sliding_layer else side) - 1]
    times: 2
    if: use_rel_pos
output_parts:
  neck_down: {gemm: [hidden_size, output_channels]}
  neck_mix: {gemm: [9 * output_channels, output_channels]}
  neck_norm: {norm: output_channels, bias: true, times: 2}
projector:
  halve: {gemm: [9 * output_channels, 2 * output_channels]}
  halve_again: {gemm: [18 * output_channels, text.hidden]}
  project: {gemm: [text.hidden, text.hidden], bias: true}
defaults:
  num_hidden_layers: 12
  hidden_size: 768
  mlp_dim: 3072
  num_attention_heads: 12
  image_size: 1024
  patch_size: 16
  window_size: 14
  global_attn_indexes: [2, 5, 8, 11]
  output_channels: 256
  qkv_bias: true
  use_abs_pos: true
  use_rel_pos: true
