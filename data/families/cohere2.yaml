extends: cohere
traits:
  qk_norm: null
  sliding_window: sliding_window
  layer_types: layer_types
  sliding_layer: (layer + 1) % sliding_window_pattern != 0
quirks:
  layers without rotary positions: trait.sliding_window
defaults: {sliding_window: 4096, sliding_window_pattern: 4}
