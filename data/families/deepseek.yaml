# DeepSeekMoE, which has ordinary attention.
extends: _biased
traits:
  head_dim: null
  expert_layer: n_routed_experts and layer >= first_k_dense_replace and layer % moe_layer_freq == 0
  experts: n_routed_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
  shared_expert_ffn: (n_shared_experts ?? 0) * moe_intermediate_size
refusals:
  kv_lora_rank: {say: belongs to deepseek_v2 and later}
defaults:
  num_hidden_layers: 30
  hidden_size: 4096
  intermediate_size: 11008
  num_attention_heads: 32
  num_key_value_heads: 32
  vocab_size: 102400
  max_position_embeddings: 2048
  moe_intermediate_size: 1407
  moe_layer_freq: 1
  first_k_dense_replace: 0
