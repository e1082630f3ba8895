extends: _modern
traits:
  layer_types: layer_types
  kind: "'sliding_attention' if (layer + 1) % 5 else 'indexed_attention'"
  norm_place: "'around'"
  qk_norm: "'shared'"
  sliding_window: sliding_window
  shares_kv: >-
    kv_source_layers[layer] != layer if kv_source_layers != null
    else layer in [9, 14, 34, 39, 44, 49]
  ffn_hidden: mlp_only_intermediate_size
  expert_layer: not layer in (mlp_only_layers ?? [0, 1])
  experts: num_experts ?? num_local_experts ?? 384
  top_k: num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
  shared_expert_ffn: shared_expert_intermediate_size
kinds:
  full_attention: null
  chunked_attention: null
  indexed_attention:
    sliding_window: 0
    rope_head_dim: 0
    sparse_top_k: index_topk + index_num_sink_tokens + index_num_local_tokens
    index_heads: 0
refusals:
  kv_source_layers:
    if: kv_source_layers == null and (layer_types != null or num_hidden_layers > 54)
    say: is missing, and has a default only for the usual layers
warnings:
  index_num_heads: {say: names heads that score the keys for sparse attention; this is not priced}
defaults:
  num_hidden_layers: 50
  hidden_size: 2560
  mlp_only_intermediate_size: 3584
  num_attention_heads: 48
  num_key_value_heads: 4
  head_dim: 128
  vocab_size: 128000
  max_position_embeddings: 262144
  sliding_window: 513
  index_topk: 2048
  index_num_heads: 12
  index_num_sink_tokens: 8
  index_num_local_tokens: 128
  num_experts_per_tok: 6
  moe_intermediate_size: 512
  shared_expert_intermediate_size: 512
