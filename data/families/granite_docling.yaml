extends: llama
defaults:
  num_hidden_layers: 28
  hidden_size: 1024
  intermediate_size: 2048
  num_attention_heads: 16
  num_key_value_heads: 4
  vocab_size: 133800
  max_position_embeddings: 32768
  tie_word_embeddings: true
