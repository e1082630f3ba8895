extends: _modern
traits:
  mlp_bias: mlp_bias
  sliding_window: sliding_window
  layer_types: layer_types
  sliding_layer: layer % 4 != 0
defaults:
  num_hidden_layers: 64
  hidden_size: 6144
  intermediate_size: 21504
  num_attention_heads: 48
  num_key_value_heads: 8
  vocab_size: 128256
  max_position_embeddings: 131072
  head_dim: 128
  sliding_window: 8192
