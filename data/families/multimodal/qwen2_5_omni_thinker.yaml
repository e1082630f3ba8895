extends: multimodal/_common
traits:
  text_type: "'qwen2_5_omni_text'"
  vision_type: "'qwen2_5_vl_vision'"
