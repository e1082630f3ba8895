extends: towers/_merging
terms:
  inner: outer.projector_hidden_size ?? 6144
traits:
  attention_dropout: attention_dropout
  embedding_norm: true
  without_final_norm: true
input_parts:
  patches:
    gemm: [num_channels * temporal_patch_size * patch_size * patch_size, hidden_size]
    bias: false
# Each patch is brought to the text's width before the patches are joined.
output_parts:
  patch_up: {gemm: [hidden_size, inner], bias: true}
  patch_down: {gemm: [inner, text.hidden], bias: true}
projector:
  up: {gemm: [text.hidden * trait.merge, inner]}
  down: {gemm: [inner, text.hidden]}
defaults:
  num_hidden_layers: 32
  hidden_size: 1280
  intermediate_size: 5120
  temporal_patch_size: 2
