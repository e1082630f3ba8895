extends: _biased
traits:
  rms_norm: false
  norm_without_bias: true
  norm_place: "'shared'"
  qk_norm: "'per_head' if use_qk_norm else 'none'"
defaults:
  num_hidden_layers: 40
  hidden_size: 8192
  intermediate_size: 22528
  num_attention_heads: 64
  vocab_size: 256000
  max_position_embeddings: 8192
  tie_word_embeddings: true
