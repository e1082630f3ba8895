extends: _modern
terms:
  is_indexed: sparse_attention_config.sparse_attention_freq[layer]
traits:
  qk_norm: "'shared'"
  rotary_fraction: rope_parameters.partial_rotary_factor ?? partial_rotary_factor
  layer_types: layer_types
  kind: "'indexed_attention' if is_indexed else 'full_attention'"
  ffn_hidden: dense_intermediate_size
  expert_layer: >-
    mlp_layer_types[layer] == 'sparse' if mlp_layer_types != null else moe_layer_freq[layer] ?? true
  experts: num_experts ?? num_local_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: intermediate_size
  shared_expert_ffn: shared_intermediate_size
kinds:
  indexed_attention: &indexed
    sparse_top_k: >-
      (sparse_attention_config.sparse_topk_blocks ?? index_topk_blocks)
      * (sparse_attention_config.sparse_block_size ?? index_block_size)
    index_heads: sparse_attention_config.sparse_num_index_heads ?? index_n_heads
    index_dim: sparse_attention_config.sparse_index_dim ?? index_head_dim
    index_without_weights: true
  minimax_m3_sparse: *indexed
layer_parts:
  index_q_norm: {norm: trait.index_dim, if: trait.index_heads}
defaults:
  num_hidden_layers: 60
  hidden_size: 6144
  intermediate_size: 3072
  dense_intermediate_size: 12288
  shared_intermediate_size: 3072
  num_attention_heads: 64
  num_key_value_heads: 4
  head_dim: 128
  vocab_size: 200064
  max_position_embeddings: 524288
  num_local_experts: 128
  num_experts_per_tok: 4
  index_n_heads: 4
  index_head_dim: 128
  index_block_size: 128
  index_topk_blocks: 16
