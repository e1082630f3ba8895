extends: olmo2
terms:
  routed: num_local_experts ?? num_experts
traits:
  expert_layer: true
  experts: routed
  top_k: num_experts_per_tok
  expert_ffn_hidden: intermediate_size
  router_score: "'softmax'"
  normalised_top_k: norm_topk_prob
defaults:
  vocab_size: 100352
  max_position_embeddings: 4096
  num_experts_per_tok: 5
  num_experts: 7
