extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'glm4v_text'
  vision_type: vision_config.model_type ?? 'glm4v_vision'
