# The same with Qwen's keys. A patch spans several frames, so an image is repeated.
extends: towers/_merging
terms:
  frames: temporal_patch_size
  channels: in_channels ?? 3
traits:
  layers: num_hidden_layers ?? depth
  heads: num_attention_heads ?? num_heads
input_parts:
  patches: {gemm: [channels * frames * patch_size * patch_size, trait.hidden], bias: false}
projector:
  down: {gemm: [joined, out_hidden_size]}
defaults:
  num_hidden_layers: null
  num_attention_heads: null
  depth: 32
  num_heads: 16
  temporal_patch_size: 2
  out_hidden_size: 3584
