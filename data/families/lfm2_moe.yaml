extends: lfm2
terms: {stated: null, narrowed: null, adjusted: null}
traits:
  kind: layer_types
  ffn_hidden: intermediate_size
  expert_layer: layer >= num_dense_layers
  experts: num_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
defaults:
  hidden_size: 2048
  intermediate_size: 7168
  num_dense_layers: 2
  num_experts: 32
  num_experts_per_tok: 4
  moe_intermediate_size: 1792
