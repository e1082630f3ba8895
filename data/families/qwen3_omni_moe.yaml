extends: qwen3_moe
terms:
  routed: num_experts
traits:
  sliding_window: null
  sliding_layer: null
defaults:
  num_hidden_layers: 28
  intermediate_size: 18944
  num_attention_heads: 28
  vocab_size: 3584
