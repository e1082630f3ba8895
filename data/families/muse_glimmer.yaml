# The norms without weights, on the embeddings, queries and keys, are not priced.
extends: _modern
terms:
  is_fourth_from_last: (num_hidden_layers - 1 - layer) % 4 == 0
traits:
  norm_place: "'around'"
  gated_attention: true
  layer_types: layer_types
  sliding_window: sliding_window
  sliding_layer: not is_fourth_from_last
  rotary_fraction: 1 if (layer_rope_theta[layer] ?? (not is_fourth_from_last)) else 0
defaults:
  num_hidden_layers: 52
  hidden_size: 6656
  intermediate_size: 19968
  num_attention_heads: 32
  num_key_value_heads: 2
  head_dim: 128
  vocab_size: 202048
  max_position_embeddings: 131072
  sliding_window: 2048
refusals:
  attention_bias: {say: 'leaves the gate alone without a bias, which is not modelled'}
