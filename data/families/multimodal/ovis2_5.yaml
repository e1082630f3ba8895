extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'qwen3'
  vision_type: "'ovis2_5_vision'"
