extends: molmo3
traits:
  qkv_bias: qkv_bias ?? attention_bias
  norm_place: "'after' if norm_after else 'before'"
input_parts:
  special_tokens: {table: [additional_vocab_size, hidden_size], if: additional_vocab_size}
defaults:
  hidden_size: 4096
  intermediate_size: 12288
  vocab_size: 151936
  additional_vocab_size: 128
  max_position_embeddings: 36864
