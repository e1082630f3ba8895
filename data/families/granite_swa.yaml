extends: _biased
traits:
  mlp_bias: mlp_bias
  sinks: true
  sliding_window: sliding_window
  layer_types: layer_types
  sliding_layer: layer % 4 != 0
  rope_head_dim: 0 if layer_rope_theta != null and not layer_rope_theta[layer] else null
defaults:
  num_hidden_layers: 24
  hidden_size: 2560
  intermediate_size: 8192
  num_attention_heads: 20
  num_key_value_heads: 4
  vocab_size: 100352
  max_position_embeddings: 8192
  tie_word_embeddings: true
  sliding_window: 128
