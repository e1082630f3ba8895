extends: qwen3_5_moe
traits:
  ffn_hidden: intermediate_size
  expert_layer: >-
    not layer in mlp_only_layers and num_experts > 0 and (layer + 1) % decoder_sparse_step == 0
defaults:
  num_hidden_layers: 48
  hidden_size: 2048
  intermediate_size: 5632
  num_attention_heads: 16
  num_key_value_heads: 2
  vocab_size: 151936
  max_position_embeddings: 32768
  num_experts: 512
  num_experts_per_tok: 10
  decoder_sparse_step: 1
