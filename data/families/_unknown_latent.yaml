# MLA under a name that is not known. A key that shows more than DeepSeek-V3 has is refused.
extends: _latent
refusals:
  linear_attn_config: &beyond {say: is not supported in a model_type that is unknown}
  num_shared_experts: *beyond
  index_topk: *beyond
  zero_expert_num: *beyond
  hc_mult: *beyond
  layer_types: *beyond
  mlp_layer_types: *beyond
