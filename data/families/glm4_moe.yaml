extends: _modern
traits:
  qkv_bias: attention_bias
  qk_norm: "'shared' if use_qk_norm else 'none'"
  rotary_fraction: rope_parameters.partial_rotary_factor ?? partial_rotary_factor
  expert_layer: layer >= first_k_dense_replace
  experts: num_local_experts ?? n_routed_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
  shared_expert_ffn: moe_intermediate_size * n_shared_experts
  router_score: "'sigmoid'"
  balancing_bias: true
defaults:
  num_hidden_layers: 46
  hidden_size: 4096
  intermediate_size: 10944
  num_attention_heads: 96
  num_key_value_heads: 8
  vocab_size: 151552
  max_position_embeddings: 131072
  partial_rotary_factor: 0.5
  n_routed_experts: 128
  n_shared_experts: 1
  num_experts_per_tok: 8
  moe_intermediate_size: 1408
  first_k_dense_replace: 1
