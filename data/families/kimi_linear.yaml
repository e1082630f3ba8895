# Kimi K3 adds latent experts, further gates and attention over earlier blocks' outputs.
# transformers ignores their keys, but the checkpoints have the weights.
extends: _latent
terms:
  routed: num_experts ?? num_local_experts ?? 256
  is_listed: linear_attn_config.full_attn_layers != null and linear_attn_config.kda_layers != null
  is_linear: layer + 1 in linear_attn_config.kda_layers if is_listed else layer == 0 or layer % 4
traits:
  context_length: model_max_length ?? max_position_embeddings
  tied_embeddings: false
  positions: "'none'"
  layer_types: layer_types
  kind: "'linear_attention' if is_linear else 'full_attention'"
  gated_attention: mla_use_output_gate
  linear_key_heads: linear_attn_config.num_heads ?? linear_num_heads
  linear_key_dim: linear_attn_config.head_dim ?? linear_head_dim
  linear_convolution: linear_attn_config.short_conv_kernel_size ?? linear_conv_kernel_dim
  linear_gate_rank: 0 if linear_attn_config.use_full_rank_gate else trait.linear_key_dim
  expert_layer: >-
    mlp_layer_types[layer] == 'sparse' if mlp_layer_types != null
    else layer >= first_k_dense_replace
  top_k: num_experts_per_token ?? num_experts_per_tok ?? 8
  shared_expert_ffn: moe_intermediate_size * (num_shared_experts ?? n_shared_experts ?? 1)
  expert_latent: routed_expert_hidden_size
kinds:
  linear_attention: {mixer: "'kimi_delta'"}
layer_parts:
  latent_norm:
    norm: routed_expert_hidden_size
    if: trait.expert_layer and routed_expert_hidden_size and latent_moe_use_norm
  depth_norm: {norm: hidden_size, times: 2, if: attn_res_block_size}
  depth_score: {gemm: [hidden_size, 1], times: 2, if: attn_res_block_size}
output_parts:
  depth_norm: {norm: hidden_size, if: attn_res_block_size}
  depth_score: {gemm: [hidden_size, 1], if: attn_res_block_size}
warnings:
  attn_res_block_size:
    say: keeps earlier blocks' outputs; holding, sending and mixing them is not priced
defaults:
  num_hidden_layers: 27
  hidden_size: 2304
  intermediate_size: 9216
  num_attention_heads: 32
  vocab_size: 163840
  max_position_embeddings: 1048576
  kv_lora_rank: 512
  qk_nope_head_dim: 128
  qk_rope_head_dim: 64
  v_head_dim: 128
  linear_num_heads: 32
  linear_head_dim: 128
  linear_conv_kernel_dim: 4
  moe_intermediate_size: 1024
  first_k_dense_replace: 1
