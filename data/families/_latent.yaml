# MLA and DeepSeek's experts. No size has a default here.
extends: _biased
traits:
  mla: true
  kv_heads: null
  kv_lora_rank: kv_lora_rank
  q_lora_rank: q_lora_rank
  head_dim: qk_nope_head_dim + qk_rope_head_dim
  rope_head_dim: qk_rope_head_dim
  v_head_dim: v_head_dim
  experts: routed
  top_k: num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
  shared_expert_ffn: moe_intermediate_size * (n_shared_experts ?? 0)
  expert_layer: routed != null and layer >= (first_k_dense_replace ?? 0)
terms:
  routed: num_local_experts ?? n_routed_experts ?? num_experts
warnings:
  num_attention_heads: null
  moe_layer_freq:
    if: (moe_layer_freq ?? 1) != 1
    say: is ignored, as in transformers; every layer after the dense ones has experts
# head_dim is left out: transformers writes it into these configs, and never reads it back.
watched: [sliding_window, layer_types, mlp_layer_types, mlp_bias]
