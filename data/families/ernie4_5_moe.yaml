extends: ernie4_5
terms:
  routed: num_experts ?? moe_num_experts
  chosen: num_experts_per_tok ?? moe_k
traits:
  head_bias: use_bias
  expert_layer: >-
    (layer + 1) % moe_layer_interval == 0 and layer >= moe_layer_start_index
    and (moe_layer_end_index == -1 or layer <= moe_layer_end_index)
  experts: routed
  top_k: chosen
  expert_ffn_hidden: moe_intermediate_size
  shared_expert_ffn: moe_intermediate_size * moe_num_shared_experts
layer_parts:
  selection_bias: {weights: routed, if: trait.expert_layer}
defaults:
  num_hidden_layers: 28
  hidden_size: 2560
  intermediate_size: 12288
  num_attention_heads: 20
  num_key_value_heads: 4
  head_dim: null
  moe_intermediate_size: 1536
  moe_k: 6
  moe_num_experts: 64
  moe_num_shared_experts: 2
  moe_layer_start_index: 1
  moe_layer_end_index: -1
  moe_layer_interval: 1
