extends: _common
traits:
  gated_mlp: true
  kv_heads: num_key_value_heads
  qkv_bias: use_qkv_bias
  rotary_fraction: rope_parameters.partial_rotary_factor ?? partial_rotary_factor
  norm_place: "'shared' if use_parallel_residual else 'before'"
  dropout: hidden_dropout
  attention_dropout: attention_dropout
layer_parts:
  # Unlike the other norms, those of the heads have no bias.
  q_norm: {norm: hidden_size, if: qk_layernorm}
  k_norm: {norm: hidden_size // num_attention_heads * num_key_value_heads, if: qk_layernorm}
defaults:
  num_hidden_layers: 32
  hidden_size: 2560
  intermediate_size: 6912
  num_attention_heads: 32
  num_key_value_heads: 32
  vocab_size: 50304
  max_position_embeddings: 4096
  partial_rotary_factor: 0.25
