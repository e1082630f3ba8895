extends: deepseek_v3
terms:
  routed: num_experts ?? n_routed_experts
traits:
  mlp_bias: mlp_bias
  router_score: "'softmax'"
  balancing_bias: false
  normalised_top_k: false
  router_groups: n_group if topk_method == 'group_limited_greedy' else null
quirks:
  ranking of groups by their best expert: trait.router_groups
refusals:
  mlp_bias:
    if: mlp_bias and not n_shared_experts
    say: is supported only with shared experts
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 11008
  num_attention_heads: 32
  vocab_size: 102400
  max_position_embeddings: 2048
  n_routed_experts: 64
  n_shared_experts: 2
  num_experts_per_tok: null
  moe_intermediate_size: 1407
  first_k_dense_replace: 0
