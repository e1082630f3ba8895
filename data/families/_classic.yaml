# GPT's block: layer norms, a plain MLP and biases throughout.
extends: _common
traits:
  qkv_bias: true
  output_bias: true
  mlp_bias: true
