extends: _classic
traits:
  layers: num_hidden_layers ?? num_layers
  hidden: hidden_size ?? d_model
  heads: num_attention_heads ?? attention_heads
  ffn_hidden: ffn_dim
  positions: "'none'"
  dropout: dropout
  attention_dropout: attention_dropout
  activation_dropout: activation_dropout
warnings:
  layerdrop: {say: is left out; every layer counts as run}
defaults:
  num_layers: 24
  d_model: 1024
  ffn_dim: 4096
  attention_heads: 16
  vocab_size: 256008
  max_position_embeddings: 2048
  dropout: 0.1
  attention_dropout: 0.1
  tie_word_embeddings: true
