extends: _modern
traits:
  qkv_bias: true
  sliding_window: sliding_window if use_sliding_window else null
  layer_types: layer_types
  sliding_layer: use_sliding_window and layer >= max_window_layers
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 22016
  num_attention_heads: 32
  num_key_value_heads: 32
  vocab_size: 151936
  max_position_embeddings: 32768
  sliding_window: 4096
  max_window_layers: 28
