extends: _modern
traits:
  qkv_bias: use_bias
  output_bias: use_bias
  mlp_bias: use_bias
  attention_dropout: null
defaults:
  num_hidden_layers: 18
  hidden_size: 1024
  intermediate_size: 3072
  num_attention_heads: 16
  num_key_value_heads: 2
  head_dim: 128
  vocab_size: 103424
  max_position_embeddings: 131072
  tie_word_embeddings: true
