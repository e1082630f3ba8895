extends: deepseek_v3
traits:
  expert_layer: >-
    mlp_layer_types[layer] == 'sparse' if mlp_layer_types != null
    else layer >= (first_k_dense_replace ?? 1) and layer % (moe_layer_freq ?? 1) == 0
layer_parts:
  experts_norm: {norm: hidden_size, if: trait.expert_layer}
warnings:
  moe_layer_freq: null
defaults:
  num_attention_heads: 64
  vocab_size: 163840
  max_position_embeddings: 32768
  n_routed_experts: 192
  first_k_dense_replace: null
