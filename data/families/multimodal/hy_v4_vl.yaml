extends: multimodal/_common
traits:
  text_type: "'hy_v4_vl_text'"
  vision_type: "'hy_v4_vl_vision'"
