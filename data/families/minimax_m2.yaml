extends: mixtral
traits:
  sliding_window: null
  sliding_layer: null
  qk_norm: "'per_head'"
  rotary_fraction: >-
    rope_parameters.partial_rotary_factor ?? partial_rotary_factor
    ?? (rotary_dim / head_dim if rotary_dim != null else 1)
  router_score: "'sigmoid'"
  balancing_bias: true
  router_scale: 1
defaults:
  num_hidden_layers: 62
  hidden_size: 3072
  intermediate_size: 1536
  num_attention_heads: 48
  num_key_value_heads: 8
  vocab_size: 200064
  max_position_embeddings: 196608
  head_dim: 128
  num_local_experts: 256
  num_experts_per_tok: 8
