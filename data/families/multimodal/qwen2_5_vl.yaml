extends: multimodal/qwen2_vl
traits:
  text_type: "'qwen2_5_vl_text'"
  vision_type: "'qwen2_5_vl_vision'"
