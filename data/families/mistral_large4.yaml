extends: _latent
terms:
  routed: num_local_experts ?? num_experts ?? n_routed_experts
  rotates: no_rope_layers[layer] ?? (layer + 1) % no_rope_layer_interval
  listed_indexer: (indexer_types ?? index_topk_pattern)[layer]
  has_indexer: >-
    not (listed_indexer in ['shared', 'S']) if listed_indexer != null
    else max(layer - index_skip_topk_offset + 1, 0) % max(index_topk_freq, 1) == 0
traits:
  layer_types: layer_types
  kind: "'indexed_attention'"
  q_lora_rank: null
  rope_head_dim: qk_rope_head_dim if rotates else 0
  sparse_top_k: index_topk
  index_heads: index_n_heads if has_indexer else 0
  index_dim: index_head_dim
  expert_layer: >-
    mlp_layer_types[layer] == 'sparse' if mlp_layer_types else layer >= first_k_dense_replace
kinds:
  full_attention: null
  indexed_attention: {}
  deepseek_sparse_attention: {}
input_parts:
  rotary_scales: {weights: qk_rope_head_dim // 2}
# Each head scales its queries by a learned function of the position.
layer_parts:
  query_scales: {weights: 2 * num_attention_heads}
  indexer_query_scales: {weights: 2 * index_n_heads, if: has_indexer}
  indexer_query_norm: {norm: hidden_size, bias: true, if: has_indexer}
  indexer_key_norm_bias: {weights: index_head_dim, if: has_indexer}
refusals:
  kv_source_layers:
    if: >-
      kv_source_layers and 2 * sum(kv_source_layers) != num_hidden_layers * (num_hidden_layers - 1)
    say: makes layers share the latent keys and values of MLA, which is not modelled
defaults:
  num_hidden_layers: 72
  hidden_size: 6144
  intermediate_size: 24576
  num_attention_heads: 64
  vocab_size: 204800
  max_position_embeddings: 1048576
  kv_lora_rank: 512
  qk_nope_head_dim: 64
  qk_rope_head_dim: 64
  v_head_dim: 128
  no_rope_layer_interval: 4
  n_routed_experts: 128
  n_shared_experts: 1
  num_experts_per_tok: 4
  moe_intermediate_size: 6144
  first_k_dense_replace: 1
  index_topk: 2048
  index_n_heads: 32
  index_head_dim: 128
  index_topk_freq: 1
  index_skip_topk_offset: 2
