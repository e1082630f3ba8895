extends: multimodal/_common
traits:
  text_type: "'minimax_m3_vl_text'"
  vision_type: "'minimax_m3_vl_vision'"
  tied_embeddings: tie_word_embeddings or text_config.tie_word_embeddings or false
