extends: gpt2
traits:
  positions: "'rotary'"
  rope_head_dim: rotary_dim
  norm_place: "'shared'"
  qkv_bias: false
  output_bias: false
  head_bias: true
defaults:
  vocab_size: 50400
  n_layer: 28
  n_embd: 4096
  n_head: 16
  n_positions: 2048
  rotary_dim: 64
  resid_pdrop: 0
  attn_pdrop: 0
  tie_word_embeddings: false
