extends: glm_moe_dsa
terms:
  routed: num_local_experts ?? n_routed_experts
  factors: (2 + hc_mult) * hc_mult
traits:
  streams: hc_mult
  own_stream_weights: true
  index_pooling: index_kpool
  positions: "'none'"
  kind: "'indexed_attention' if layer % 4 == 3 else 'linear_attention'"
  expert_layer: mlp_layer_types[layer] == 'sparse' if mlp_layer_types != null else layer >= 3
  linear_key_heads: linear_attn_config.num_heads ?? linear_num_heads
  linear_key_dim: linear_attn_config.head_dim ?? linear_head_dim
  linear_convolution: linear_attn_config.short_conv_kernel_size ?? linear_conv_kernel_dim
  linear_gate_rank: trait.linear_key_dim
kinds:
  full_attention: {}
  linear_attention: {mixer: "'kimi_delta'", index_heads: 0}
layer_parts:
  index_pool_gate: {gemm: [hidden_size, index_head_dim], if: trait.index_heads}
  index_pool_bias: {weights: index_kpool * index_head_dim, if: trait.index_heads}
  stream_factors: {gemm: [hc_mult * hidden_size, factors], bias: true, times: 2}
  stream_scales: {weights: 3, times: 2}
defaults:
  num_hidden_layers: 45
  hidden_size: 4096
  max_position_embeddings: 1048576
  q_lora_rank: 1536
  qk_nope_head_dim: 256
  qk_rope_head_dim: 0
  n_routed_experts: 288
  linear_num_heads: 64
  linear_head_dim: 128
  linear_conv_kernel_dim: 4
  index_kpool: 16
  hc_mult: 4
