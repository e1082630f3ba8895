extends: llama
refusals:
  use_sliding_window: {say: is supported only when false}
defaults:
  num_hidden_layers: 80
  hidden_size: 5120
  intermediate_size: 27648
  num_attention_heads: 40
  num_key_value_heads: 8
  vocab_size: 76800
  max_position_embeddings: 131072
  head_dim: 128
