# The same, where attention_bias gives all four projections a bias.
extends: _modern
traits:
  qkv_bias: attention_bias
  output_bias: attention_bias
