# A vision transformer of Llama's blocks.
extends: towers/_vit
traits:
  rms_norm: true
  gated_mlp: true
  positions: "'rotary'"
  qkv_bias: false
  output_bias: false
  mlp_bias: false
  attention_dropout: attention_dropout
input_parts:
  patches: {bias: false}
