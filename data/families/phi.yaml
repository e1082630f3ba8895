extends: _classic
traits:
  kv_heads: num_key_value_heads
  head_dim: head_dim
  rotary_fraction: rope_parameters.partial_rotary_factor ?? partial_rotary_factor
  qk_norm: "'shared' if qk_layernorm else 'none'"
  norm_place: "'shared'"
  head_bias: true
  dropout: resid_pdrop
  attention_dropout: attention_dropout
defaults:
  num_hidden_layers: 24
  hidden_size: 2048
  intermediate_size: 8192
  num_attention_heads: 32
  vocab_size: 51200
  max_position_embeddings: 2048
  partial_rotary_factor: 0.5
