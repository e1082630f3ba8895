extends: glm4_moe
terms:
  routed: num_experts ?? num_local_experts ?? n_routed_experts
  shared: num_shared_experts ?? n_shared_experts
traits:
  qkv_bias: use_qkv_bias ?? attention_bias
  experts: routed
  shared_expert_ffn: moe_intermediate_size * shared
defaults:
  num_hidden_layers: 19
  intermediate_size: 8192
  num_attention_heads: 64
  num_key_value_heads: 4
  vocab_size: 262144
  head_dim: 64
  moe_intermediate_size: 1024
  num_experts_per_tok: 6
  use_qk_norm: true
  partial_rotary_factor: null
