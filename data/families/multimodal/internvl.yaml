extends: multimodal/_tied_by_default
traits:
  text_type: text_config.model_type ?? 'qwen2'
  vision_type: "'internvl_vision'"
  merge: int(1 / downsample_ratio) * int(1 / downsample_ratio)
  most_tiles: 12
  thumbnail: true
projector:
  norm: {norm: trait.merge * vision.hidden, bias: true}
  up: {gemm: [trait.merge * vision.hidden, text.hidden], bias: true}
  down: {gemm: [text.hidden, text.hidden], bias: true}
defaults: {downsample_ratio: 0.5}
