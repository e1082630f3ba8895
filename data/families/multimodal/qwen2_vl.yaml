extends: multimodal/_flat
traits:
  text_type: "'qwen2_vl_text'"
  vision_type: "'qwen2_vl_vision'"
  tied_embeddings: tie_word_embeddings or text_config.tie_word_embeddings or false
