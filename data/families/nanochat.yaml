extends: _biased
traits:
  norm_without_weight: true
  embedding_norm: true
  qk_norm: "'shared'"
  gated_mlp: false
defaults:
  num_hidden_layers: 12
  hidden_size: 768
  intermediate_size: 8192
  num_attention_heads: 6
  vocab_size: 50304
  max_position_embeddings: 2048
  hidden_act: "'relu2'"
