# The same with windows, and a gate on attention's output.
extends: _routed
traits:
  gated_attention: true
  qkv_bias: null
  sliding_window: sliding_window
  layer_types: layer_types
layer_parts:
  # The trait would give the gate a bias too.
  qkv_bias:
    weights: (trait.heads + 2 * (trait.kv_heads ?? trait.heads)) * trait.head_dim
    if: attention_bias
