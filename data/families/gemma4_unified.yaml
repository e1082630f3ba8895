extends: gemma4
traits:
  expert_layer: null
  experts: null
  per_layer_embedding: null
  per_layer_vocab: null
defaults: {max_position_embeddings: 262144, sliding_window: 1024}
