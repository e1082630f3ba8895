extends: multimodal/_common
traits:
  text_type: "'step3p5'"
  vision_type: "'step3p5_vision'"
projector:
  project: {gemm: [4 * vision.hidden, text.hidden], bias: projector_bias}
