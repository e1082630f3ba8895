extends: _modern
traits:
  qkv_bias: attention_bias
  rotary_fraction: rope_parameters.partial_rotary_factor ?? partial_rotary_factor
  norm_place: "'around'"
defaults:
  num_hidden_layers: 40
  hidden_size: 4096
  intermediate_size: 13696
  num_attention_heads: 32
  num_key_value_heads: 2
  vocab_size: 151552
  max_position_embeddings: 131072
  head_dim: 128
  attention_bias: true
  partial_rotary_factor: 0.5
