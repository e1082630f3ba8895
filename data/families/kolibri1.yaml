extends: exaone4
terms:
  routed: num_local_experts ?? num_experts
traits:
  norm_place: "'around'"
  sliding_layer: (layer + 1) % 5 != 0
  ffn_hidden: moe_intermediate_size
  expert_layer: true
  experts: routed
  top_k: num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
  shared_expert_ffn: shared_expert_intermediate_size
defaults:
  num_hidden_layers: 50
  hidden_size: 2560
  num_attention_heads: 48
  num_key_value_heads: 4
  vocab_size: 128000
  max_position_embeddings: 262144
  head_dim: 128
  sliding_window: 513
  moe_intermediate_size: 512
  num_experts_per_tok: 6
  num_experts: 384
  shared_expert_intermediate_size: 512
