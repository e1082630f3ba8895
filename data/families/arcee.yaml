extends: llama
traits:
  gated_mlp: false
defaults:
  hidden_size: 2560
  intermediate_size: 18432
  max_position_embeddings: 4096
  hidden_act: "'relu2'"
