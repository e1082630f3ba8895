extends: gpt2
traits:
  kv_heads: 1 if multi_query else null
defaults: {multi_query: true}
# A saved config has num_key_value_heads, which only repeats multi_query.
watched: [head_dim, kv_lora_rank, sliding_window, layer_types, attention_bias, mlp_bias,
          num_experts, num_local_experts, n_routed_experts]
