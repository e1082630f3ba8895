extends: towers/_qwen
terms:
  # window_size is a side in pixels, which is rounded down to whole tokens.
  window_side: window_size // spatial_merge_size // patch_size
traits:
  rms_norm: true
  gated_mlp: true
  sliding_window: window_side * window_side * trait.merge
  sliding_layer: not layer in fullatt_block_indexes
defaults:
  hidden_size: 3584
  intermediate_size: 3420
  window_size: 112
  fullatt_block_indexes: [7, 15, 23, 31]
