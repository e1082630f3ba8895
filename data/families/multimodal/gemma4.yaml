extends: multimodal/_common
traits:
  text_type: "'gemma4_text'"
  vision_type: "'gemma4_vision' if vision_config != null else null"
projector:
  project: {gemm: [vision.hidden, text.hidden]}
defaults: {tie_word_embeddings: true}
