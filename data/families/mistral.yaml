extends: _modern
traits:
  sliding_window: sliding_window
  layer_types: layer_types
  sliding_layer: true
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 14336
  num_attention_heads: 32
  num_key_value_heads: 8
  vocab_size: 32000
  max_position_embeddings: 131072
  sliding_window: 4096
