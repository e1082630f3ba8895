extends: _biased
traits:
  layer_types: layer_types
  kind: >-
    'full_attention' if layer % 4 == 2
    else 'sliding_attention' if layer % 4 == 0 and layer > 0 else 'conv'
  norm_place: "'around' if use_sandwich_norm else 'before'"
  qk_norm: "'shared'"
  gate_per_head: use_attention_gate and not attention_bias
  sliding_window: sliding_window
  rotary_fraction: >-
    0.5 if rope_parameters == null and kind == 'full_attention'
    else rope_parameters[kind].partial_rotary_factor
  convolution: conv_L_cache
  convolution_bias: conv_bias
kinds:
  conv: {mixer: "'convolution'"}
  chunked_attention: null
layer_parts:
  # The gates have no bias, even where the other projections do.
  gates:
    gemm: [hidden_size, num_attention_heads]
    if: use_attention_gate and attention_bias and kind != 'conv'
defaults:
  num_hidden_layers: 24
  hidden_size: 2048
  intermediate_size: 7680
  num_attention_heads: 16
  num_key_value_heads: 4
  head_dim: 128
  vocab_size: 128000
  max_position_embeddings: 128000
  tie_word_embeddings: true
  sliding_window: 256
  conv_L_cache: 7
  use_sandwich_norm: true
  use_attention_gate: true
