# Attention has a learned bias by distance, and short convolutions follow keys, values and branches.
extends: _modern
terms:
  slides: kind == 'hybrid_sliding'
  window: sliding_window ?? sliding_window_size
  span: sconv_kernel_size ?? conv_kernel_size
traits:
  context_length: model_max_length ?? max_position_embeddings
  tied_embeddings: false
  embedding_norm: true
  positions: "'none'"
  layer_types: layer_types
  kind: "'hybrid_sliding' if (layer + 1) % 6 else 'hybrid'"
  experts: num_local_experts ?? n_routed_experts
  top_k: num_experts_per_tok
kinds:
  full_attention: null
  hybrid: {}
  hybrid_sliding:
    sliding_window: window
    heads: swa_num_attention_heads
    kv_heads: swa_num_key_value_heads
    head_dim: swa_head_dim
layer_parts:
  distance_queries: {gemm: [hidden_size, trait.heads * d_rel]}
  # All heads share this matrix. It is priced for one of them.
  distance_bias: {gemm: [d_rel, window if slides else rel_extent]}
  kv_convolution: {convolution: [2 * trait.kv_heads * trait.head_dim, span]}
  branch_convolution: {convolution: [hidden_size, span], times: 2}
defaults:
  vocab_size: 201024
  num_key_value_heads: 8
  head_dim: 128
  swa_head_dim: 128
  d_rel: 16
  rel_extent: 1024
  conv_kernel_size: 4
