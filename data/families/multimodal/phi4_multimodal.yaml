extends: multimodal/_common
traits:
  text: null
  text_type: "'phi4_multimodal'"
  vision_type: "'phi4_multimodal_vision'"
  merge: 4
  most_tiles: 36
  thumbnail: true
projector:
  separators: {weights: 2 * vision.hidden}
  up: {gemm: [vision.hidden, text.hidden], bias: true}
  down: {gemm: [text.hidden, text.hidden], bias: true}
