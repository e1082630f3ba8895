extends: hunyuan_v1_dense
terms:
  routed: num_local_experts ?? num_experts
  chosen: num_experts_per_tok ?? moe_topk
traits:
  expert_layer: true
  experts: at(routed, layer)
  top_k: at(chosen, layer)
  expert_ffn_hidden: intermediate_size
  shared_expert_ffn: intermediate_size
  router_score: "'softmax'"
defaults: {num_experts: 1, moe_topk: 1}
