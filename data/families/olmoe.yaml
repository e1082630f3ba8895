extends: _biased
traits:
  head_dim: null
  qk_norm: "'per_head'"
  expert_layer: true
  experts: num_local_experts ?? num_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: intermediate_size
  router_score: "'softmax'"
  normalised_top_k: norm_topk_prob
defaults:
  num_hidden_layers: 16
  hidden_size: 2048
  intermediate_size: 2048
  num_attention_heads: 16
  vocab_size: 50304
  max_position_embeddings: 4096
  num_experts: 64
  num_experts_per_tok: 8
