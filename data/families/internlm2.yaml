extends: _modern
traits:
  head_dim: null
  qkv_bias: bias
  output_bias: bias
  attention_dropout: null
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 11008
  num_attention_heads: 32
  vocab_size: 103168
  max_position_embeddings: 2048
  bias: true
