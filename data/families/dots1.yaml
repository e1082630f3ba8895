extends: _routed
terms:
  routed: num_local_experts ?? n_routed_experts
traits:
  sliding_window: sliding_window
  layer_types: layer_types
  sliding_layer: sliding_window != null and layer >= max_window_layers
  expert_layer: layer >= first_k_dense_replace
  shared_expert_ffn: moe_intermediate_size * n_shared_experts
  router_score: "'sigmoid'"
  balancing_bias: true
defaults:
  num_hidden_layers: 62
  hidden_size: 4608
  intermediate_size: 10944
  num_attention_heads: 32
  num_key_value_heads: 32
  vocab_size: 152064
  max_position_embeddings: 2048
  moe_intermediate_size: 1408
  first_k_dense_replace: 0
  sliding_window: 4096
  max_window_layers: 62
