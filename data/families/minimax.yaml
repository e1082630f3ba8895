extends: _modern
traits:
  layer_types: layer_types
  kind: "'linear_attention' if layer % 2 else 'full_attention'"
  head_dim: head_dim or hidden_size // num_attention_heads
  linear_key_heads: num_attention_heads
  linear_key_dim: trait.head_dim
  expert_layer: true
  experts: num_experts ?? num_local_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: intermediate_size
  router_score: "'softmax'"
kinds:
  full_attention: {sliding_window: sliding_window}
  linear_attention: {mixer: "'lightning'"}
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 14336
  num_attention_heads: 32
  num_key_value_heads: 8
  vocab_size: 32000
  max_position_embeddings: 131072
  num_local_experts: 8
  num_experts_per_tok: 2
