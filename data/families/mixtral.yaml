extends: mistral
traits:
  layer_types: null
  expert_layer: true
  experts: num_experts ?? num_local_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: intermediate_size
  router_score: "'softmax'"
defaults: {sliding_window: null, num_local_experts: 8, num_experts_per_tok: 2}
