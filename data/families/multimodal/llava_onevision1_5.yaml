extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'qwen3'
  vision_type: "'llava_onevision1_5_vision'"
