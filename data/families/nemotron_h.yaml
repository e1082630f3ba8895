# A layer is one branch: Mamba-2, attention, an MLP or experts.
extends: _modern
terms:
  listed: layer_types ?? layers_block_type
  pattern: hybrid_override_pattern ?? 'ME*-'
traits:
  layers: len(listed ?? pattern)
  layer_types: listed
  kind: pattern[layer]
  positions: "'none'"
  tied_embeddings: false
  gated_mlp: false
  activation: mlp_hidden_act
  mlp_bias: mlp_bias
  mamba_heads: mamba_num_heads
  mamba_head_dim: mamba_head_dim
  mamba_state: ssm_state_size
  mamba_groups: mamba_n_groups ?? n_groups
  mamba_convolution: mamba_d_conv ?? conv_kernel
  mamba_bias: use_bias
  mamba_without_convolution_bias: not (mamba_conv_bias ?? use_conv_bias)
  router_score: "'sigmoid'"
  balancing_bias: true
kinds:
  linear_attention: &mamba {mixer: "'mamba2'", without_mlp: true}
  full_attention: &attention {without_mlp: true}
  mlp: &mlp {mixer: "'none'"}
  moe: &moe
    mixer: "'none'"
    expert_layer: true
    experts: num_local_experts ?? n_routed_experts
    top_k: num_experts_per_tok
    expert_ffn_hidden: moe_intermediate_size
    shared_expert_ffn: moe_shared_expert_intermediate_size or intermediate_size
    expert_latent: moe_latent_size
  mamba: *mamba
  attention: *attention
  M: *mamba
  "*": *attention
  "-": *mlp
  E: *moe
warnings:
  num_hidden_layers:
    if: (num_hidden_layers ?? trait.layers) != trait.layers
    say: is ignored, as in transformers; the list or pattern of layers says how many there are
defaults:
  hidden_size: 4096
  intermediate_size: 21504
  num_attention_heads: 32
  num_key_value_heads: 8
  head_dim: attention_head_dim ?? 128
  vocab_size: 131072
  max_position_embeddings: 4096
  mlp_hidden_act: "'relu2'"
  mamba_num_heads: 128
  mamba_head_dim: 64
  ssm_state_size: 128
  n_groups: 8
  conv_kernel: 4
  use_conv_bias: true
  n_routed_experts: 8
  num_experts_per_tok: 2
  moe_intermediate_size: 7688
  moe_shared_expert_intermediate_size: 7688
