extends: towers/qwen2_5_vl_vision
traits:
  kv_heads: num_key_value_heads
defaults: {num_key_value_heads: 8}
