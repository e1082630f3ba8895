extends: llama
terms:
  depth: num_layers ?? num_hidden_layers
traits:
  layers: depth
defaults:
  intermediate_size: 14336
  num_key_value_heads: 8
  vocab_size: 102400
  max_position_embeddings: 4096
