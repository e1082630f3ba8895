extends: deepseek_v32
terms:
  routed: num_local_experts ?? n_routed_experts
  gated_norms: 2 if trait.expert_layer else 1
traits:
  expert_layer: >-
    mlp_layer_types[layer] == 'sparse' if mlp_layer_types != null
    else layer >= first_k_dense_replace and layer % moe_layer_freq == 0
layer_parts:
  # The queries and the output's gates read the low-rank query both before and after its norm.
  raw_q_up: {gemm: [q_lora_rank, num_attention_heads * trait.head_dim]}
  gates: {gemm: [2 * q_lora_rank, num_attention_heads * v_head_dim]}
  norm_gate_down: {gemm: [hidden_size, gated_norm_rank], times: gated_norms}
  norm_gate_up: {gemm: [gated_norm_rank, hidden_size], times: gated_norms}
warnings: {moe_layer_freq: null}
defaults:
  num_hidden_layers: 48
  hidden_size: 2048
  intermediate_size: 5120
  num_attention_heads: 32
  vocab_size: 163840
  max_position_embeddings: 131072
  kv_lora_rank: 128
  q_lora_rank: 384
  qk_nope_head_dim: 64
  qk_rope_head_dim: 32
  v_head_dim: 64
  n_routed_experts: 128
  moe_intermediate_size: 512
  first_k_dense_replace: 1
  moe_layer_freq: 1
  index_n_heads: 16
  gated_norm_rank: 16
