extends: llama
traits:
  expert_layer: true
  experts: moe_num_experts
  top_k: moe_topk
  expert_ffn_hidden: intermediate_size
  shared_expert_ffn: intermediate_size * moe_num_shared_experts
refusals:
  mlp_bias:
    if: mlp_bias and not moe_num_shared_experts
    say: is supported only with shared experts
defaults: {intermediate_size: 4096, moe_num_experts: 8, moe_topk: 2, moe_num_shared_experts: 2}
