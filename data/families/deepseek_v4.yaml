extends: _modern
terms:
  # The list has an entry for each prediction layer too.
  ratio: >-
    compress_ratios[layer] if compress_ratios != null else 4 if layer > 2 and layer % 2 else 128
  expert_width: intermediate_size ?? moe_intermediate_size
traits:
  streams: hc_mult
  layer_types: layer_types
  kind: >-
    'sliding_attention' if ratio == 0 else 'compressed_sparse_attention' if ratio == 4
    else 'heavily_compressed_attention' if ratio == 128 else ratio
  kv_heads: 1
  values: "'keys'"
  q_lora_rank: q_lora_rank
  rope_head_dim: >-
    int(head_dim * partial_rotary_factor) if partial_rotary_factor != null
    else qk_rope_head_dim ?? head_dim // 8
  sliding_window: sliding_window
  sinks: true
  output_groups: o_groups
  output_rank: o_lora_rank
  ffn_hidden: expert_width
  mlp_bias: mlp_bias
  expert_layer: true
  experts: num_local_experts ?? n_routed_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: expert_width
  shared_expert_ffn: expert_width
kinds:
  full_attention: null
  chunked_attention: null
  compressed_sparse_attention:
    compression: compress_rate_csa ?? compress_rates.compressed_sparse_attention ?? 4
    compression_overlap: true
    sparse_top_k: index_topk
    index_heads: index_n_heads
    index_dim: index_head_dim
  heavily_compressed_attention:
    compression: compress_rate_hca ?? compress_rates.heavily_compressed_attention ?? 128
layer_parts:
  kv_norm: {norm: head_dim}
refusals:
  hc_mult: {if: hc_mult < 2, say: is supported only from 2 up}
warnings:
  num_key_value_heads:
    if: (num_key_value_heads ?? 1) != 1
    say: is ignored, as in transformers; all heads share one key
  n_shared_experts:
    if: (n_shared_experts ?? 1) != 1
    say: is ignored, as in transformers; there is one shared expert
watched: [kv_lora_rank, attention_bias, num_experts]
defaults:
  num_hidden_layers: 43
  hidden_size: 4096
  num_attention_heads: 64
  head_dim: 512
  vocab_size: 129280
  max_position_embeddings: 1048576
  hc_mult: 4
  q_lora_rank: 1024
  sliding_window: 128
  o_groups: 8
  o_lora_rank: 1024
  index_topk: 512
  index_n_heads: 64
  index_head_dim: 128
  n_routed_experts: 256
  num_experts_per_tok: 6
  moe_intermediate_size: 2048
