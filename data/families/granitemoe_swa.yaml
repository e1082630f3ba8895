extends: granitemoeshared
traits:
  sinks: true
  sliding_window: sliding_window
  layer_types: layer_types
  sliding_layer: layer % 4 != 0
  rope_head_dim: 0 if layer_rope_theta != null and not layer_rope_theta[layer] else null
defaults: {sliding_window: 128}
