extends: multimodal/_common
traits:
  text_type: "'qwen3_omni_moe_text'"
  vision_type: "'qwen3_vl_vision'"
