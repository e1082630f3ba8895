extends: glm4
traits:
  qkv_bias: false
defaults:
  num_hidden_layers: 16
  hidden_size: 1024
  intermediate_size: 4096
  num_attention_heads: 16
  num_key_value_heads: 8
  vocab_size: 59392
  head_dim: null
  partial_rotary_factor: 1
