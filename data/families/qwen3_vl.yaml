extends: qwen3
traits:
  tied_embeddings: outer.tie_word_embeddings ?? tie_word_embeddings
  sliding_window: null
  layer_types: null
defaults: {max_position_embeddings: 128000}
