extends: llama
traits:
  mlp_bias: null
  expert_layer: num_experts
  experts: num_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: intermediate_size
refusals:
  sparse_config: {say: "asks for InfLLM's sparse attention, which is not modelled"}
  kv_lora_rank: {say: belongs to minicpm3}
defaults: {tie_word_embeddings: true}
