extends: _biased
layer_parts:
  attention_inner_norm: {norm: hidden_size}
  mlp_inner_norm: {norm: intermediate_size}
defaults:
  num_hidden_layers: 30
  hidden_size: 2560
  intermediate_size: 6912
  num_attention_heads: 20
  num_key_value_heads: 5
  vocab_size: 128256
  max_position_embeddings: 2048
