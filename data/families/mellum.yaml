extends: _routed
terms:
  routed: num_local_experts ?? num_experts
  sparse: true
traits:
  sliding_window: sliding_window
  layer_types: layer_types
  router_score: "'softmax'"
defaults:
  num_hidden_layers: 28
  hidden_size: 2304
  intermediate_size: 7168
  num_attention_heads: 32
  num_key_value_heads: 4
  vocab_size: 98304
  max_position_embeddings: 131072
  head_dim: 128
  sliding_window: 1024
  moe_intermediate_size: 896
  num_experts_per_tok: 8
  num_experts: 64
