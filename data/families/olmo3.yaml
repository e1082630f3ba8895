extends: olmo2
traits:
  sliding_window: sliding_window
  layer_types: layer_types
  sliding_layer: (layer + 1) % 4 != 0
defaults: {sliding_window: 4096}
