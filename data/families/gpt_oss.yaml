extends: _biased
traits:
  fp32_norm_weight: true
  sinks: true
  sliding_window: sliding_window
  layer_types: layer_types
  sliding_layer: layer % 2 == 0
  expert_layer: true
  experts: num_experts ?? num_local_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: intermediate_size
  expert_bias: true
  router_bias: true
  router_score: "'softmax'"
  activation: "'swigluoai'"
  activation_limit: swiglu_limit ?? 7
defaults:
  num_hidden_layers: 36
  hidden_size: 2880
  intermediate_size: 2880
  num_attention_heads: 64
  num_key_value_heads: 8
  vocab_size: 201088
  max_position_embeddings: 131072
  head_dim: 64
  attention_bias: true
  sliding_window: 128
  num_local_experts: 128
  num_experts_per_tok: 4
