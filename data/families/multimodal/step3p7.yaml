extends: multimodal/_common
traits:
  text_type: "'step3p5'"
  vision_type: "'step3p5_vision'"
projector:
  project: {gemm: [4 * vision.hidden, text.hidden], bias: projector_bias}
warnings:
  hidden_size:
    say: is ignored, as in transformers, like all sizes outside text_config; the windows are kept
