extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'lfm3'
  vision_type: "'lfm3_vl_vision'"
  without_head_bias: true
projector:
  norm: {norm: vision.hidden, bias: true}
  up: {gemm: [vision.merge * vision.hidden, projector_hidden_size], bias: projector_bias}
  down: {gemm: [projector_hidden_size, text.hidden], bias: projector_bias}
defaults: {tie_word_embeddings: true, projector_hidden_size: 4096, projector_bias: true}
