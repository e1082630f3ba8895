extends: towers/_llama_vit
traits:
  embedding_norm: true
  without_final_norm: true
defaults:
  num_hidden_layers: 24
  hidden_size: 1024
  intermediate_size: 4096
  num_attention_heads: 16
  patch_size: 16
