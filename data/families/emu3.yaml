extends: llama
traits:
  dropout: attention_dropout
defaults:
  intermediate_size: 14336
  num_key_value_heads: 8
  vocab_size: 184622
  max_position_embeddings: 9216
  attention_dropout: 0.1
