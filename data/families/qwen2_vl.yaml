extends: qwen2
traits:
  head_dim: hidden_size // num_attention_heads
defaults:
  num_hidden_layers: 80
  hidden_size: 8192
  intermediate_size: 29568
  num_attention_heads: 64
  num_key_value_heads: 8
  vocab_size: 152064
  max_window_layers: 80
