extends: qwen2
traits:
  tied_embeddings: tie_word_embeddings or outer.tie_word_embeddings
defaults:
  num_hidden_layers: 80
  hidden_size: 8192
  intermediate_size: 29568
  num_attention_heads: 64
  num_key_value_heads: 8
  vocab_size: 152064
  max_position_embeddings: 32768
  max_window_layers: 80
