extends: _classic
terms:
  # attention_types holds pairs: some kinds of layer, and how often they repeat.
  pattern: attention_types[0][0] ?? ['global', 'local']
  repeats: attention_types[0][1] ?? 12
traits:
  layers: num_hidden_layers ?? num_layers
  heads: num_attention_heads ?? num_heads
  ffn_hidden: intermediate_size ?? 4 * hidden_size
  positions: "'learned'"
  qkv_bias: false
  layer_types: attention_layers
  kind: pattern[layer % len(pattern)]
  dropout: resid_dropout
  attention_dropout: attention_dropout
kinds:
  full_attention: null
  global: {sliding_window: null}
  local: {sliding_window: window_size}
refusals:
  attention_types:
    if: >-
      attention_layers == null
      and ((len(attention_types) ?? 1) != 1 or len(pattern) * repeats != trait.layers)
    say: is supported only as one pattern that fills all layers, unless attention_layers lists them
defaults:
  num_layers: 24
  hidden_size: 2048
  num_heads: 16
  vocab_size: 50257
  max_position_embeddings: 2048
  window_size: 256
  tie_word_embeddings: true
