extends: _classic
traits:
  positions: "'learned'"
  reserved_positions: 2
  dropout: hidden_dropout_prob
  attention_dropout: attention_probs_dropout_prob
  activation_dropout: activation_dropout
warnings:
  layerdrop: {say: is left out; every layer counts as run}
defaults:
  num_hidden_layers: 24
  hidden_size: 1024
  intermediate_size: 4096
  num_attention_heads: 16
  vocab_size: 42384
  max_position_embeddings: 1024
  hidden_dropout_prob: 0.1
  attention_probs_dropout_prob: 0.1
  tie_word_embeddings: true
