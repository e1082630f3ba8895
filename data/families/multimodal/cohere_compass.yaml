extends: multimodal/_common
traits:
  text_type: "'cohere_compass_text'"
  vision_type: "'qwen3_vl_vision'"
