extends: llama
traits:
  sliding_window: sliding_window if use_sliding_window else null
  layer_types: layer_types
  sliding_layer: not (no_rope_layers[layer] ?? (layer + 1) % no_rope_layer_interval)
  no_rotary_interval: no_rope_layer_interval
defaults:
  num_hidden_layers: 36
  hidden_size: 2048
  intermediate_size: 11008
  num_attention_heads: 16
  num_key_value_heads: 4
  vocab_size: 128256
  max_position_embeddings: 32768
  no_rope_layer_interval: 4
  tie_word_embeddings: true
