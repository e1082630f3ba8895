extends: muse_glimmer
traits:
  # Of the norms after the branches, only the MLP's has weights.
  norm_place: "'before'"
  expert_layer: mlp_layer_types == null or mlp_layer_types[layer] == 'sparse'
  experts: num_local_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
  expert_latent: moe_hidden_size
layer_parts:
  expert_input_norm: {norm: moe_hidden_size, if: trait.expert_layer}
  expert_output_norm: {norm: moe_hidden_size, if: trait.expert_layer}
  output_norm: {norm: hidden_size}
  residual_gates: {weights: 2 * hidden_size}
defaults:
  num_hidden_layers: 62
  hidden_size: 8192
  intermediate_size: 16384
  num_attention_heads: 128
  num_key_value_heads: 16
  head_dim: 64
  max_position_embeddings: 1048576
  num_local_experts: 256
  num_experts_per_tok: 8
  moe_intermediate_size: 4096
  moe_hidden_size: 4096
