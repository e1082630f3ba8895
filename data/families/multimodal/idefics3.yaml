extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'llama'
  vision_type: "'idefics3_vision'"
  without_head_bias: true
  merge: scale_factor * scale_factor
  most_tiles: 16
  thumbnail: true
projector:
  project: {gemm: [trait.merge * vision.hidden, text.hidden]}
defaults: {scale_factor: 2}
