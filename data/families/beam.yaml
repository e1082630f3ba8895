extends: _routed_gated
terms:
  sparse: layer >= 3
traits:
  norm_place: "'around'"
  sliding_layer: (layer + 1) % 6 != 0 and layer + 1 < num_hidden_layers
  router_score: "'sigmoid'"
  balancing_bias: true
kinds:
  full_attention: {rope_head_dim: null if rope_parameters.full_attention else 0}
layer_parts:
  gate_bias: {weights: num_attention_heads}
defaults:
  num_hidden_layers: 52
  hidden_size: 5120
  intermediate_size: 20480
  num_attention_heads: 48
  num_key_value_heads: 8
  vocab_size: 151936
  max_position_embeddings: 8192
  head_dim: 128
  sliding_window: 512
  moe_intermediate_size: 2560
  num_experts_per_tok: 8
  num_experts: 256
