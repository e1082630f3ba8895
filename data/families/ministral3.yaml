extends: mistral
traits:
  layer_types: null
defaults:
  num_hidden_layers: 34
  hidden_size: 4096
  intermediate_size: 14336
  num_attention_heads: 32
  num_key_value_heads: 8
  vocab_size: 131072
  max_position_embeddings: 262144
  head_dim: 128
  sliding_window: null
