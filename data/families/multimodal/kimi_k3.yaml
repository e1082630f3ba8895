extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'kimi_linear'
  vision_type: "'kimi_k3_vision' if vision_config != null else null"
