extends: arcee
traits:
  rms_norm: false
defaults:
  hidden_size: 3328
  intermediate_size: 26624
  num_attention_heads: 26
  vocab_size: 150272
  max_position_embeddings: 8192
  attention_bias: true
  mlp_bias: true
