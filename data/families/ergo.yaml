extends: _routed
terms:
  sparse: layer >= num_dense_blocks
traits:
  head_dim: hidden_size // num_attention_heads
  qkv_bias: null
  output_bias: null
  attention_dropout: null
  tied_embeddings: false
  norm_place: "'around'"
  sliding_window: local_attention_window ?? sliding_window
  layer_types: layer_types
  sliding_layer: (layer + 1) % global_attention_every_n_layers != 0
  gated_mlp: false
  activation: "'relu2'"
  ffn_hidden: first_dense_intermediate_size
  shared_expert_ffn: shared_intermediate_size
kinds:
  full_attention: {rope_head_dim: null if rope_parameters.full_attention else 0}
layer_parts:
  # Each expert's output has its own norm, whose arithmetic is left out.
  expert_norms: {weights: routed * hidden_size, if: trait.expert_layer}
  shared_expert_norm: {norm: hidden_size, if: trait.expert_layer}
  residual_gates: {weights: 2 * hidden_size}
defaults:
  num_hidden_layers: 64
  hidden_size: 8192
  num_attention_heads: 64
  num_key_value_heads: 8
  vocab_size: 262144
  max_position_embeddings: 524288
  first_dense_intermediate_size: 32768
  num_dense_blocks: 1
  moe_intermediate_size: 4096
  shared_intermediate_size: 8192
  num_experts: 256
  num_experts_per_tok: 8
  sliding_window: 512
  global_attention_every_n_layers: 4
