extends: multimodal/_common
traits:
  text_type: "'glm4v_text'"
  vision_type: "'glm4v_vision'"
  tied_embeddings: tie_word_embeddings or text_config.tie_word_embeddings or false
