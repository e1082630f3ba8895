extends: _biased
traits:
  qk_norm: "'shared'"
  gated_attention: true
  rotary_fraction: rope_parameters.partial_rotary_factor ?? partial_rotary_factor
  layer_types: layer_types
  kind: "'linear_attention' if (layer + 1) % full_attention_interval else 'full_attention'"
  linear_key_heads: linear_num_key_heads
  linear_value_heads: linear_num_value_heads
  linear_key_dim: linear_key_head_dim
  linear_value_dim: linear_value_head_dim
  linear_convolution: linear_conv_kernel_dim
kinds:
  linear_attention: {mixer: "'gated_delta'"}
quirks:
  zero-centred norms: true
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 12288
  num_attention_heads: 16
  num_key_value_heads: 4
  vocab_size: 248320
  max_position_embeddings: 32768
  head_dim: 256
  partial_rotary_factor: 0.25
  full_attention_interval: 4
  linear_num_key_heads: 16
  linear_num_value_heads: 32
  linear_key_head_dim: 128
  linear_value_head_dim: 128
  linear_conv_kernel_dim: 4
