extends: sarvam_moe
defaults:
  num_hidden_layers: 21
  hidden_size: 2048
  intermediate_size: 9216
  num_attention_heads: 32
  num_key_value_heads: 8
  vocab_size: 128000
  max_position_embeddings: 32768
  tie_word_embeddings: true
  moe_intermediate_size: 2048
  n_shared_experts: 2
  n_routed_experts: 64
