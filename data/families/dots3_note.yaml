# Sliding layers have sizes of their own: in per_layer_config, or without one in the swa_ keys.
extends: deepseek_v32
terms:
  routed: num_local_experts ?? n_routed_experts
  # A per_layer_config of null is not a missing one.
  is_flat: per_layer_config == 'absent'
  swa: is_flat and kind == 'sliding_attention'
  is_indexed: kind != 'sliding_attention' and (use_dsa ?? (kind != 'full_attention'))
  in_turn: >-
    moe_layer_freq[layer] if len(moe_layer_freq) > 1 else layer % at(moe_layer_freq, 0) == 0
  nope: swa_qk_nope_head_dim if swa else own.qk_nope_head_dim ?? qk_nope_head_dim
traits:
  kind: >-
    'sliding_attention' if use_sliding_window and layer > 1 and layer % 4 != 1
    else 'indexed_attention'
  heads: swa_num_attention_heads if swa else own.num_attention_heads ?? num_attention_heads
  q_lora_rank: swa_q_lora_rank if swa else own.q_lora_rank ?? q_lora_rank
  kv_lora_rank: swa_kv_lora_rank if swa else own.kv_lora_rank ?? kv_lora_rank
  head_dim: nope + trait.rope_head_dim
  rope_head_dim: >-
    swa_qk_rope_head_dim ?? (swa_head_dim ?? 256) - nope if swa
    else own.qk_rope_head_dim ?? qk_rope_head_dim
  v_head_dim: swa_v_head_dim if swa else own.v_head_dim ?? v_head_dim
  qkv_bias: own.attention_bias ?? attention_bias
  output_bias: trait.qkv_bias
  gate_per_head: true
  sliding_window: >-
    own.sliding_window ?? sliding_window ?? sliding_window_size if kind == 'sliding_attention'
    else null
  sparse_top_k: own.index_topk ?? index_topk if is_indexed else 0
  index_heads: own.index_n_heads ?? index_n_heads
  index_dim: own.index_head_dim ?? index_head_dim
  expert_layer: >-
    mlp_layer_types[layer] == 'sparse' if mlp_layer_types != null
    else layer >= first_k_dense_replace and in_turn
  shared_expert_ffn: >-
    (moe_shared_expert_intermediate_size ?? shared_experts_intermediate_size) * n_shared_experts
kinds:
  full_attention: {}
  chunked_attention: null
layer_parts:
  rotated_key_norm: {norm: trait.rope_head_dim}
refusals: {per_layer_config: null}
warnings: {moe_layer_freq: null}
sizes: [layers, hidden, ffn_hidden, vocab, top_k, expert_ffn_hidden]
defaults:
  num_hidden_layers: 46
  hidden_size: 5120
  intermediate_size: 13824
  vocab_size: 152064
  max_position_embeddings: 524288
  q_lora_rank: 1024
  moe_intermediate_size: 1536
  shared_experts_intermediate_size: 1536
  first_k_dense_replace: 1
  moe_layer_freq: 1
  per_layer_config: "'absent'"
  use_dsa: true if is_flat else null
  use_sliding_window: true
  sliding_window_size: 512
  swa_num_attention_heads: 64
  swa_q_lora_rank: 1024
  swa_kv_lora_rank: 1024
  swa_qk_nope_head_dim: 192
  swa_v_head_dim: 128
