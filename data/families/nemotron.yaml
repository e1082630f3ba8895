extends: arcee
traits:
  rms_norm: false
  head_dim: head_dim ?? hidden_size // num_attention_heads
  rotary_fraction: rope_parameters.partial_rotary_factor ?? partial_rotary_factor
defaults:
  hidden_size: 6144
  intermediate_size: 24576
  num_attention_heads: 48
  vocab_size: 256000
  partial_rotary_factor: 0.5
