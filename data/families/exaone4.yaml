extends: _modern
traits:
  norm_place: "'after'"
  qk_norm: "'shared'"
  sliding_window: sliding_window
  layer_types: layer_types
  sliding_layer: sliding_window != null and (layer + 1) % sliding_window_pattern != 0
kinds:
  full_attention: {rope_head_dim: null if sliding_window == null else 0}
quirks:
  layers without rotary positions: trait.sliding_window
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 16384
  num_attention_heads: 32
  num_key_value_heads: 32
  vocab_size: 102400
  max_position_embeddings: 2048
  sliding_window: 4096
  sliding_window_pattern: 4
