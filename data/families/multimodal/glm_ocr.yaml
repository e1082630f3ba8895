extends: multimodal/glm4v
traits:
  text_type: "'glm_ocr_text'"
  vision_type: "'glm_ocr_vision'"
