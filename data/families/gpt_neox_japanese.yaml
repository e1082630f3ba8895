extends: _common
traits:
  ffn_hidden: int(hidden_size * intermediate_multiple_size)
  output_bias: layer == num_hidden_layers - 1
  rotary_fraction: rope_parameters.partial_rotary_factor ?? rotary_pct
  dropout: hidden_dropout
  attention_dropout: attention_dropout
defaults:
  num_hidden_layers: 32
  hidden_size: 2560
  intermediate_multiple_size: 4
  num_attention_heads: 32
  vocab_size: 32000
  max_position_embeddings: 2048
  attention_dropout: 0.1
  tie_word_embeddings: true
