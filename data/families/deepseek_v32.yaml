extends: deepseek_v3
terms:
  routed: num_local_experts ?? num_experts ?? n_routed_experts
traits:
  layer_types: layer_types
  kind: "'indexed_attention'"
  expert_layer: >-
    mlp_layer_types[layer] == 'sparse' if mlp_layer_types != null
    else layer >= first_k_dense_replace
  sparse_top_k: index_topk
  index_heads: index_n_heads
  index_dim: index_head_dim
kinds:
  full_attention: null
  indexed_attention: {}
  deepseek_sparse_attention: {}
layer_parts:
  # The norm of the indexer's keys is a layer norm.
  index_norm_bias: {weights: trait.index_dim, if: trait.sparse_top_k and trait.index_heads}
defaults:
  max_position_embeddings: 163840
  index_topk: 2048
  index_n_heads: 64
  index_head_dim: 128
