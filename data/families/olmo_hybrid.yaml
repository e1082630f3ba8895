extends: _biased
traits:
  layer_types: layer_types
  kind: >-
    'full_attention' if layer % 4 == 3 or num_hidden_layers < 4 and layer == num_hidden_layers - 1
    else 'linear_attention'
  positions: >-
    'none' if rope_parameters != null and (rope_parameters.rope_theta ?? rope_theta) == null
    else 'rotary'
  norm_place: "'after'"
  qk_norm: "'per_head'"
  linear_key_heads: linear_num_key_heads ?? num_attention_heads
  linear_value_heads: linear_num_value_heads ?? num_attention_heads
  linear_key_dim: linear_key_head_dim ?? int(0.75 * hidden_size / trait.linear_key_heads)
  linear_value_dim: linear_value_head_dim ?? 2 * trait.linear_key_dim
  linear_convolution: linear_conv_kernel_dim
kinds:
  linear_attention: {mixer: "'gated_delta'", norm_place: "'before'"}
defaults:
  num_hidden_layers: 32
  hidden_size: 3840
  intermediate_size: 11008
  num_attention_heads: 30
  vocab_size: 100352
  max_position_embeddings: 65536
  linear_conv_kernel_dim: 4
