extends: multimodal/_common
traits:
  text_type: "'qwen3_5_text'"
  vision_type: "'qwen3_5_vision'"
