extends: multimodal/_common
terms:
  gated_width: alignment_intermediate_size ?? text.hidden
traits:
  text_type: text_config.model_type ?? 'cohere2'
  vision_type: vision_config.model_type ?? 'siglip_vision_model'
  without_head_bias: true
  merge: downsample_factor * downsample_factor
  most_tiles: 12
  thumbnail: true
projector:
  up: {gemm: [trait.merge * vision.hidden, gated_width], bias: true}
  down: {gemm: [gated_width // 2, text.hidden], bias: true}
defaults: {tie_word_embeddings: true, downsample_factor: 2, alignment_intermediate_size: 36864}
vision_defaults: {num_hidden_layers: 27, hidden_size: 1152, image_size: 512}
