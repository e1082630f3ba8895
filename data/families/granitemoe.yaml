extends: _biased
traits:
  expert_layer: true
  experts: num_local_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: intermediate_size
  router_score: "'softmax'"
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 11008
  num_attention_heads: 32
  vocab_size: 32000
  max_position_embeddings: 2048
  num_local_experts: 8
  num_experts_per_tok: 2
