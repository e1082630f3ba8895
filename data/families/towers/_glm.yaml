# GLM's towers: RMS norms, gated MLPs, and a gated merger of the width `merger`.
extends: towers/_qwen
traits:
  rms_norm: true
  gated_mlp: true
  qkv_bias: attention_bias
  output_bias: attention_bias
  mlp_bias: attention_bias
  attention_dropout: attention_dropout
input_parts:
  patches: {bias: true}
projector:
  up: null
  down: null
  downsample: {gemm: [joined, out_hidden_size], bias: true}
  project: {gemm: [out_hidden_size, out_hidden_size]}
  norm: {norm: out_hidden_size, bias: true}
  merger_up: {gemm: [out_hidden_size, 2 * merger]}
  merger_down: {gemm: [merger, out_hidden_size]}
defaults: {depth: 24}
