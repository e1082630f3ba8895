extends: qwen3
terms:
  routed: num_local_experts ?? num_experts
traits:
  layer_types: null
  sliding_layer: true
  expert_layer: >-
    not layer in mlp_only_layers and routed > 0 and (layer + 1) % decoder_sparse_step == 0
  experts: routed
  top_k: num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
  router_score: "'softmax'"
  normalised_top_k: norm_topk_prob
defaults:
  num_hidden_layers: 24
  hidden_size: 2048
  intermediate_size: 6144
  num_attention_heads: 32
  num_key_value_heads: 4
  vocab_size: 151936
  max_position_embeddings: 32768
  head_dim: null
  num_experts: 128
  num_experts_per_tok: 8
  decoder_sparse_step: 1
  moe_intermediate_size: 768
