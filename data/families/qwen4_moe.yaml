extends: qwen4
traits:
  ffn_hidden: moe_intermediate_size
  expert_layer: true
  experts: num_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
  shared_expert_ffn: shared_expert_intermediate_size
  shared_expert_gate: true
  router_score: "'softmax'"
refusals:
  ple_layer_ids: {say: "adds tables of hashed n-grams, which are not modelled"}
defaults:
  num_experts: 512
  num_experts_per_tok: 10
  moe_intermediate_size: 512
  shared_expert_intermediate_size: 512
  indexer_n_heads: 4
