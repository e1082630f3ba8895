extends: _routed_gated
traits:
  norm_place: "'around'"
  sliding_layer: (layer + 1) % global_attn_every_n_layers != 0
  expert_layer: layer >= num_dense_layers
  shared_expert_ffn: moe_intermediate_size * num_shared_experts
kinds:
  full_attention: {rope_head_dim: 0}
layer_parts:
  selection_bias: {weights: routed, if: trait.expert_layer}
defaults:
  num_hidden_layers: 32
  hidden_size: 2048
  intermediate_size: 6144
  num_attention_heads: 16
  vocab_size: 200192
  max_position_embeddings: 16384
  head_dim: 128
  moe_intermediate_size: 1408
  num_dense_layers: 1
  num_experts: 64
  num_experts_per_tok: 6
  num_shared_experts: 2
  global_attn_every_n_layers: 4
  sliding_window: 1024
