extends: multimodal/_common
traits:
  text_type: "'mllama'"
  vision_type: "'mllama_vision_model'"
  tied_embeddings: false
