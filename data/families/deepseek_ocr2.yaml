extends: _biased
traits:
  head_dim: hidden_size // num_attention_heads
  mlp_bias: mlp_bias
  expert_layer: mlp_layer_types[layer] == 'sparse'
  experts: num_experts ?? n_routed_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
  shared_expert_ffn: moe_intermediate_size * n_shared_experts
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 11008
  num_attention_heads: 32
  vocab_size: 102400
  max_position_embeddings: 2048
  n_routed_experts: 64
  n_shared_experts: 2
  moe_intermediate_size: 1407
refusals:
  mlp_layer_types:
    if: mlp_layer_types == null
    say: is missing, so which layers have experts is unknown
# head_dim is left out: transformers writes it into these configs, and never reads it back.
watched: [kv_lora_rank, sliding_window, layer_types, num_local_experts]
