extends: gpt2
traits:
  ffn_hidden: dff
  positions: "'none'"
  head_bias: true
  attention_dropout: null
defaults:
  vocab_size: 246534
  n_layer: 48
  n_embd: 1280
  n_head: 16
  n_positions: 256
  dff: 8192
