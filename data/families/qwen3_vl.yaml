extends: qwen3
traits:
  sliding_window: null
  sliding_layer: null
  layer_types: null
defaults: {max_position_embeddings: 128000}
