extends: qwen3_5
traits:
  ffn_hidden: moe_intermediate_size
  expert_layer: true
  experts: num_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
  shared_expert_ffn: shared_expert_intermediate_size
  shared_expert_gate: true
  router_score: "'softmax'"
defaults:
  num_hidden_layers: 40
  hidden_size: 2048
  num_attention_heads: 16
  num_key_value_heads: 2
  vocab_size: 248320
  max_position_embeddings: 32768
  num_experts: 256
  num_experts_per_tok: 8
  moe_intermediate_size: 512
  shared_expert_intermediate_size: 512
