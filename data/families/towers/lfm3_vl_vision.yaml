extends: towers/_llama_vit
traits:
  layer_types: layer_types
  kind: "'conv' if layer < 2 or layer % 2 else 'full_attention'"
  kv_heads: num_key_value_heads
  qk_norm: "'shared'"
  attention_dropout: null
  convolution: conv_kernel_size * conv_kernel_size
  merge: spatial_merge_size * spatial_merge_size
kinds:
  conv: {mixer: "'convolution'"}
input_parts:
  patches: {gemm: [in_channels * temporal_patch_size * patch_size * patch_size, hidden_size]}
defaults:
  num_hidden_layers: 14
  hidden_size: 1024
  intermediate_size: 2560
  num_attention_heads: 16
  num_key_value_heads: 8
  conv_kernel_size: 3
  in_channels: 3
  patch_size: 16
  temporal_patch_size: 2
  spatial_merge_size: 2
