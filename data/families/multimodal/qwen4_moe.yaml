extends: multimodal/_common
traits:
  text_type: "'qwen4_moe_text'"
  vision_type: "'qwen4_vision'"
