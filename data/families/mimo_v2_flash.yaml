extends: _routed
terms:
  routed: num_local_experts ?? n_routed_experts
traits:
  qk_norm: null
  output_bias: null
  v_head_dim: v_head_dim
  rotary_fraction: rope_parameters[kind].partial_rotary_factor ?? 0.334
  # transformers adds one to the older key.
  sliding_window: sliding_window if sliding_window_size == null else sliding_window_size + 1
  layer_types: layer_types
  sliding_layer: layer > 0 and (layer + 1) % 6 != 0
  router_score: "'sigmoid'"
  balancing_bias: true
kinds:
  sliding_attention: {kv_heads: 2 * num_key_value_heads, sinks: true}
# Published configs hold these for MiMo's own code. Each warns only where it disagrees.
warnings:
  hybrid_layer_pattern:
    if: >-
      hybrid_layer_pattern != null and layer_types == null
      and sum(hybrid_layer_pattern) != num_hidden_layers - 1 - num_hidden_layers // 6
    say: is ignored, as in transformers; name the layers with a window in layer_types
  moe_layer_freq:
    if: >-
      len(moe_layer_freq ?? 1) > 1 and mlp_layer_types == null
      and sum(moe_layer_freq) != num_hidden_layers - 1
    say: is ignored, as in transformers; name the layers with experts in mlp_layer_types
  swa_num_key_value_heads:
    if: swa_num_key_value_heads != null and swa_num_key_value_heads != 2 * num_key_value_heads
    say: is ignored, as in transformers; layers with a window have twice num_key_value_heads
defaults:
  num_hidden_layers: 48
  hidden_size: 4096
  intermediate_size: 16384
  num_attention_heads: 64
  num_key_value_heads: 4
  vocab_size: 152576
  max_position_embeddings: 131072
  head_dim: 192
  moe_intermediate_size: 2048
  num_experts_per_tok: 8
  n_routed_experts: 256
  v_head_dim: 128
  sliding_window: 129
