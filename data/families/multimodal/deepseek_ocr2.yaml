# It takes no images here, as it has two towers in a row.
extends: multimodal/_common
traits:
  text_type: "'deepseek_ocr2_text'"
