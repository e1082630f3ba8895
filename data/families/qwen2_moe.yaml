extends: qwen2
traits:
  qkv_bias: qkv_bias
  sliding_layer: use_sliding_window and layer % 2 == 0 and layer < max_window_layers
  expert_layer: >-
    not layer in mlp_only_layers and num_experts > 0 and (layer + 1) % decoder_sparse_step == 0
  experts: num_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
  shared_expert_ffn: shared_expert_intermediate_size
  shared_expert_gate: true
  router_score: "'softmax'"
  normalised_top_k: norm_topk_prob
defaults:
  num_hidden_layers: 24
  hidden_size: 2048
  intermediate_size: 5632
  num_attention_heads: 16
  num_key_value_heads: 16
  vocab_size: 151936
  max_position_embeddings: 32768
  qkv_bias: true
  num_experts: 60
  num_experts_per_tok: 4
  decoder_sparse_step: 1
  moe_intermediate_size: 1408
  shared_expert_intermediate_size: 5632
