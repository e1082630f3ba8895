extends: gemma2
traits:
  qk_norm: "'shared'"
  sliding_layer: (layer + 1) % sliding_window_pattern != 0
quirks:
  rotary base of the sliding layers: true
defaults: {vocab_size: 262208, max_position_embeddings: 131072, sliding_window_pattern: 6}
