extends: deepseek_v32
terms:
  routed: num_local_experts ?? n_routed_experts
  shares_index: >-
    indexer_types[layer] == 'shared' if indexer_types != null else layer > 0 and layer % 4 != 1
traits:
  streams: hc_mult
  own_stream_weights: true
  expert_layer: mlp_layer_types[layer] == 'sparse' if mlp_layer_types != null else layer > 0
  index_heads: 0 if shares_index else index_n_heads
  gated_attention: true
  sinks: true
layer_parts:
  stream_factors: {gemm: [hc_mult * hidden_size, 2 * hc_mult], bias: true, times: 2}
  stream_scales: {weights: 2, times: 2}
output_parts:
  stream_factors: {gemm: [hc_mult * hidden_size, hc_mult], bias: true}
  stream_scale: {weights: 1}
defaults:
  num_hidden_layers: 34
  hidden_size: 2816
  intermediate_size: 6912
  num_attention_heads: 32
  vocab_size: 120832
  max_position_embeddings: 262144
  qk_nope_head_dim: 192
  v_head_dim: 256
  moe_intermediate_size: 768
  index_n_heads: 16
  hc_mult: 4
