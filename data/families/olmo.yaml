extends: _biased
traits:
  rms_norm: false
  norm_without_weight: true
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 11008
  num_attention_heads: 32
  vocab_size: 50304
  max_position_embeddings: 2048
