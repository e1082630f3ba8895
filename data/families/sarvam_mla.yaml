extends: deepseek_v3
terms:
  routed: num_experts ?? num_local_experts ?? n_routed_experts
  shared: num_shared_experts ?? n_shared_experts
traits:
  shared_expert_ffn: moe_intermediate_size * shared
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 16384
  num_attention_heads: 64
  vocab_size: 262144
  n_routed_experts: 128
  q_lora_rank: null
  first_k_dense_replace: 1
