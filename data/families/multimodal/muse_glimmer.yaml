extends: multimodal/_common
traits:
  text_type: "'muse_glimmer_text'"
  vision_type: "'muse_glimmer_vision'"
projector:
  up: {gemm: [out_hidden_size, projector_hidden_size]}
  down: {gemm: [projector_hidden_size, projector_hidden_size]}
  project: {gemm: [projector_hidden_size, text.hidden]}
defaults: {out_hidden_size: 6144, projector_hidden_size: 4096}
