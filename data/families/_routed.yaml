# Llama's block with experts in the layers that mlp_layer_types names, or else that are `sparse`.
extends: _biased
terms:
  routed: num_experts
  sparse: layer > 0
traits:
  qk_norm: "'shared'"
  expert_layer: sparse if mlp_layer_types == null else mlp_layer_types[layer] == 'sparse'
  experts: routed
  top_k: num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
