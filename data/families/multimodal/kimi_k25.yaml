extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'deepseek_v3'
  vision_type: "'kimi_k25_vision'"
  tied_embeddings: tie_word_embeddings ?? true
