extends: _modern
terms:
  stated: block_ff_dim ?? intermediate_size
  narrowed: int(2 * stated / 3)
  adjusted: >-
    narrowed if block_ffn_dim_multiplier == null
    else ceil(int(block_ffn_dim_multiplier * narrowed) / block_multiple_of) * block_multiple_of
traits:
  tied_embeddings: tie_embedding ?? tie_word_embeddings
  layer_types: layer_types
  kind: "'full_attention' if full_attn_idxs == null or layer in full_attn_idxs else 'conv'"
  qk_norm: "'shared'"
  attention_dropout: null
  convolution: conv_L_cache
  convolution_bias: conv_bias
  ffn_hidden: adjusted if block_auto_adjust_ff_dim else stated
kinds:
  conv: {mixer: "'convolution'"}
  attention: {}
defaults:
  num_hidden_layers: 32
  hidden_size: 2560
  intermediate_size: 12288
  num_attention_heads: 32
  num_key_value_heads: 8
  vocab_size: 65536
  max_position_embeddings: 128000
  tie_word_embeddings: true
  conv_L_cache: 3
  block_auto_adjust_ff_dim: true
  block_ffn_dim_multiplier: 1
  block_multiple_of: 256
