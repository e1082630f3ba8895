extends: roberta-prelayernorm
traits:
  embedding_norm: false
defaults:
  num_hidden_layers: 36
  hidden_size: 2560
  intermediate_size: 10240
  num_attention_heads: 32
  vocab_size: 250880
  max_position_embeddings: 514
  type_vocab_size: 1
