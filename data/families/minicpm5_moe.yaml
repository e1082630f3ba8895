extends: _routed
terms:
  routed: num_local_experts ?? n_routed_experts
  sparse: layer >= (first_k_dense_replace ?? 1)
traits:
  qk_norm: null
  gated_attention: true
  shared_expert_ffn: moe_intermediate_size * n_shared_experts
  router_score: "'sigmoid'"
  balancing_bias: true
refusals:
  use_gated_attention:
    if: not (use_gated_attention ?? true)
    say: is supported only when true
defaults:
  num_hidden_layers: 28
  hidden_size: 2048
  intermediate_size: 8192
  num_attention_heads: 32
  num_key_value_heads: 2
  vocab_size: 130560
  max_position_embeddings: 524288
  head_dim: 128
  moe_intermediate_size: 512
  num_experts_per_tok: 16
  n_shared_experts: 1
  n_routed_experts: 160
