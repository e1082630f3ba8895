extends: multimodal/_common
traits:
  text_type: "'inkling2_text'"
  vision_type: "'inkling2_vision'"
  tied_embeddings: false
