extends: qwen2
traits:
  qkv_bias: attention_bias
  output_bias: attention_bias
  qk_norm: "'shared'"
defaults: {head_dim: 128}
