extends: _routed
terms:
  routed: num_local_experts ?? num_experts
traits:
  mlp_bias: mlp_bias
  # Asked for no shared expert, transformers builds one as wide as the dense MLP.
  shared_expert_ffn: moe_intermediate_size * num_shared_experts or intermediate_size
defaults:
  num_hidden_layers: 80
  hidden_size: 4096
  intermediate_size: 13312
  num_attention_heads: 64
  num_key_value_heads: 8
  vocab_size: 120832
  max_position_embeddings: 131072
  head_dim: 128
  num_experts: 192
  num_experts_per_tok: 8
  num_shared_experts: 1
  moe_intermediate_size: 1536
