extends: glm4_moe
traits:
  qk_norm: null
  ffn_hidden: moe_intermediate_size
  expert_layer: true
defaults:
  num_hidden_layers: 48
  num_attention_heads: 64
  vocab_size: 196608
  head_dim: 128
  moe_intermediate_size: 1280
  partial_rotary_factor: null
