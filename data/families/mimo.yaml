extends: qwen2
# Its configs have attention_bias, which only repeats what Qwen2 always has.
watched: [kv_lora_rank, mlp_bias, num_experts, num_local_experts, n_routed_experts]
