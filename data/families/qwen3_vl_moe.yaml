extends: qwen3_moe
traits:
  tied_embeddings: outer.tie_word_embeddings ?? tie_word_embeddings
  sliding_window: null
defaults:
  num_hidden_layers: 24
  hidden_size: 2048
  intermediate_size: 5632
  num_attention_heads: 16
  num_key_value_heads: 16
  vocab_size: 151936
  max_position_embeddings: 128000
  num_experts: 60
  num_experts_per_tok: 4
  moe_intermediate_size: 1408
