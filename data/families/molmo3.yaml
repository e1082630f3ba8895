extends: _modern
traits:
  qkv_bias: attention_bias
  qk_norm: "'shared' if qk_norm_type == 'qwen3' else 'per_head'"
defaults:
  num_hidden_layers: 36
  hidden_size: 2560
  intermediate_size: 9728
  num_attention_heads: 32
  num_key_value_heads: 8
  head_dim: 128
  vocab_size: 152064
  max_position_embeddings: 16384
  qk_norm_type: "'qwen3'"
