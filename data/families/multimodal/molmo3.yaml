extends: multimodal/molmo2
traits:
  text_type: "'molmo3_text'"
