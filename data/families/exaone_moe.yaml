extends: exaone4
traits:
  norm_place: null
  expert_layer: >-
    layer >= first_k_dense_replace if mlp_layer_types == null
    else mlp_layer_types[layer] == 'sparse'
  experts: num_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
  shared_expert_ffn: moe_intermediate_size * num_shared_experts
  router_score: "'sigmoid'"
  balancing_bias: true
defaults:
  first_k_dense_replace: 1
  moe_intermediate_size: 1024
  num_experts: 64
  num_experts_per_tok: 8
  num_shared_experts: 1
