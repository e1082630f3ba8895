extends: _inkling
terms:
  is_local: layer in local_layer_ids if local_layer_ids != null else (layer + 1) % 6
  # Beside dense_intermediate_size, intermediate_size is that of an expert.
  expert_width: moe_intermediate_size if dense_intermediate_size == null else intermediate_size
traits:
  kind: "'hybrid_sliding' if is_local else 'hybrid'"
  qk_norm: "'shared'"
  ffn_hidden: dense_intermediate_size ?? intermediate_size
  expert_layer: >-
    mlp_layer_types[layer] == 'sparse' if mlp_layer_types != null else layer >= (dense_mlp_idx ?? 0)
  expert_ffn_hidden: expert_width
  shared_expert_ffn: n_shared_experts * expert_width
layer_parts:
  shared_expert_scores:
    gemm: [hidden_size, n_shared_experts]
    if: trait.expert_layer and n_shared_experts
  mlp_scale: {weights: 1}
defaults:
  num_hidden_layers: 66
  hidden_size: 6144
  intermediate_size: 24576
  num_attention_heads: 64
  max_position_embeddings: 131072
  swa_num_attention_heads: 64
  swa_num_key_value_heads: 16
  sliding_window_size: 512
  n_routed_experts: 256
  n_shared_experts: 2
  num_experts_per_tok: 6
  moe_intermediate_size: 3072
