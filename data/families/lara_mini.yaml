extends: qwen3_5_moe
traits:
  gated_attention: null
  shared_expert_gate: null
  rotary_fraction: null
  sliding_window: sliding_window
  kind: >-
    'linear_attention' if layer % 5 in [0, 2]
    else 'full_attention' if layer % 5 == 3 else 'sliding_attention'
kinds:
  full_attention: {rope_head_dim: 0}
defaults:
  num_hidden_layers: 34
  hidden_size: 1024
  num_key_value_heads: 4
  vocab_size: 151936
  max_position_embeddings: 131072
  head_dim: 128
  tie_word_embeddings: true
  linear_num_key_heads: 8
  linear_num_value_heads: 16
  num_experts_per_tok: 4
  num_experts: 128
  sliding_window: 512
