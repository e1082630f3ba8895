extends: cohere2
terms:
  prefix: first_k_dense_replace ?? 0
traits:
  rms_norm: rms_norm_eps != null
  # The dense layers at the start have a pattern of their own.
  sliding_layer: >-
    (layer + 1) % prefix_dense_sliding_window_pattern != 0 if layer < prefix
    else (layer - prefix + 1) % sliding_window_pattern != 0
  ffn_hidden: prefix_dense_intermediate_size ?? intermediate_size
  expert_layer: layer >= prefix if mlp_layer_types == null else mlp_layer_types[layer] != 'dense'
  experts: num_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: intermediate_size
  shared_expert_ffn: intermediate_size * num_shared_experts
kinds:
  full_attention:
    rope_head_dim: 0 if trait.expert_layer or prefix_dense_sliding_window_pattern != 1 else null
defaults:
  head_dim: 128
  num_experts_per_tok: 2
  num_experts: 8
  num_shared_experts: 0
  prefix_dense_sliding_window_pattern: 1
