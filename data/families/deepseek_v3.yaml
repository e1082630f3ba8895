extends: _latent
terms:
  routed: num_local_experts ?? n_routed_experts
traits:
  router_score: "'sigmoid'"
  balancing_bias: true
defaults:
  num_hidden_layers: 61
  hidden_size: 7168
  intermediate_size: 18432
  num_attention_heads: 128
  vocab_size: 129280
  max_position_embeddings: 4096
  kv_lora_rank: 512
  q_lora_rank: 1536
  qk_nope_head_dim: 128
  qk_rope_head_dim: 64
  v_head_dim: 128
  n_routed_experts: 256
  n_shared_experts: 1
  num_experts_per_tok: 8
  moe_intermediate_size: 2048
  first_k_dense_replace: 3
