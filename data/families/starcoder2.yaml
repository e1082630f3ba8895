extends: _common
traits:
  kv_heads: num_key_value_heads
  head_dim: head_dim
  qkv_bias: use_bias
  output_bias: use_bias
  mlp_bias: use_bias
  sliding_window: sliding_window
  sliding_layer: true
  dropout: residual_dropout
  attention_dropout: attention_dropout
defaults:
  num_hidden_layers: 30
  hidden_size: 3072
  intermediate_size: 12288
  num_attention_heads: 24
  num_key_value_heads: 2
  vocab_size: 49152
  max_position_embeddings: 4096
  use_bias: true
  tie_word_embeddings: true
