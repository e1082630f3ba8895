extends: multimodal/paddleocr_vl
traits:
  text_type: "'hunyuan_vl_text'"
  vision_type: "'hunyuan_vl_vision'"
