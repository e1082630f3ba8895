extends: glm4
traits:
  head_dim: hidden_size // num_attention_heads
  qkv_bias: true
defaults: {max_position_embeddings: 32768, partial_rotary_factor: 1, head_dim: null}
warnings:
  attention_bias:
    if: attention_bias == false
    say: is ignored, as in transformers; queries, keys and values always have a bias
  head_dim:
    if: (head_dim ?? trait.head_dim) != trait.head_dim
    say: is ignored, as in transformers; the heads divide hidden_size between them
watched: [kv_lora_rank, sliding_window, layer_types, mlp_bias, num_experts, num_local_experts,
          n_routed_experts]
