extends: bert
traits:
  embedding_norm: false
  norm_place: "'before'"
  without_final_norm: false
defaults:
  num_hidden_layers: 24
  hidden_size: 1024
  intermediate_size: 4096
  num_attention_heads: 16
  vocab_size: 29056
