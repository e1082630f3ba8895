extends: deepseek_v3
traits:
  router_score: "'softmax'"
  balancing_bias: false
defaults:
  num_hidden_layers: 36
  hidden_size: 4096
  intermediate_size: 12288
  num_attention_heads: 32
  vocab_size: 131072
  max_position_embeddings: 1048576
  n_routed_experts: 128
  kv_lora_rank: 256
  q_lora_rank: 1024
  qk_nope_head_dim: 64
  num_experts_per_tok: 4
  first_k_dense_replace: 0
