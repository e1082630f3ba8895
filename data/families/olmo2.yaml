extends: _biased
traits:
  fp32_norm_weight: true
  norm_place: "'after'"
  qk_norm: "'per_head'"
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 11008
  num_attention_heads: 32
  vocab_size: 50304
  max_position_embeddings: 2048
