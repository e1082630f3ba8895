# Every stream has a norm, and the branch's own norm stands for the first.
extends: qwen3_5
terms:
  wide: hc_count * hidden_size
traits:
  streams: hc_count
  own_stream_weights: true
  index_pooling: indexer_compress_ratio
  kind: "'linear_attention' if (layer + 1) % full_attention_interval else 'indexed_attention'"
  sparse_top_k: indexer_budget
  index_heads: indexer_n_heads
  index_dim: indexer_head_dim
  index_without_weights: true
kinds:
  indexed_attention: {}
  qwen_sparse_attention: {}
layer_parts:
  index_q_norm: {norm: indexer_head_dim, if: kind != 'linear_attention'}
  stream_norms: {norm: wide - hidden_size, times: 2}
  stream_gate_down: {gemm: [wide, hc_lowrank], times: 2}
  stream_gate_up: {gemm: [hc_lowrank, wide], times: 2}
  stream_factors: {gemm: [wide, hc_count], times: 2}
output_parts:
  stream_norms: {norm: wide - hidden_size}
  stream_gate_down: {gemm: [wide, hc_lowrank]}
  stream_gate_up: {gemm: [hc_lowrank, wide]}
refusals:
  indexer_kv_heads: {if: "(indexer_kv_heads ?? 1) != 1", say: is supported only as 1}
defaults:
  num_hidden_layers: 40
  hidden_size: 2048
  num_key_value_heads: 2
  partial_rotary_factor: 1
  hc_count: 4
  hc_lowrank: 320
  indexer_budget: 2048
  indexer_n_heads: 16
  indexer_head_dim: 256
  indexer_compress_ratio: 4
