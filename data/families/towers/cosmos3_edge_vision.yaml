extends: towers/_merging
terms:
  inner: outer.projector_hidden_size ?? 11520
traits:
  positions: "'none'"
  attention_dropout: attention_dropout
input_parts:
  positions: {table: [num_patches, hidden_size]}
output_parts:
  merger_norm: {norm: hidden_size, bias: true}
projector:
  up: {gemm: [joined, inner]}
  down: {gemm: [inner, text.hidden]}
defaults: {patch_size: 16, num_patches: 256}
