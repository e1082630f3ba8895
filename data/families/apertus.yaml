extends: _biased
traits:
  gated_mlp: false
  qk_norm: "'shared'"
layer_parts:
  xielu: {weights: 2, if: hidden_act == 'xielu'}
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 14336
  num_attention_heads: 32
  vocab_size: 131072
  max_position_embeddings: 65536
  hidden_act: "'xielu'"
