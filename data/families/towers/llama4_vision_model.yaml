extends: towers/clip_vision_model
traits:
  positions: "'rotary'"
  merge: int(1 / pixel_shuffle_ratio) * int(1 / pixel_shuffle_ratio)
projector:
  up: {gemm: [intermediate_size, projector_input_dim]}
  mix: {gemm: [projector_output_dim, projector_output_dim]}
  project: {gemm: [vision_output_dim, text.hidden]}
defaults:
  num_hidden_layers: 34
  intermediate_size: 5632
  num_attention_heads: 16
  image_size: 448
  patch_size: 14
  pixel_shuffle_ratio: 0.5
  projector_input_dim: 4096
  projector_output_dim: 4096
  vision_output_dim: 7680
