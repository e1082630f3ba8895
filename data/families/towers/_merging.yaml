# A tower that takes an image at its own size, with rotary positions, and joins each square of
# patches into a token. Its last norm is the one with which such a merger begins.
extends: towers/_vit
terms:
  joined: trait.hidden * trait.merge
traits:
  positions: "'rotary'"
  merge: spatial_merge_size * spatial_merge_size
projector:
  up: {gemm: [joined, joined], bias: true}
  down: {gemm: [joined, text.hidden], bias: true}
defaults:
  num_hidden_layers: 27
  hidden_size: 1152
  intermediate_size: 4304
  num_attention_heads: 16
  patch_size: 14
  spatial_merge_size: 2
