extends: multimodal/_flat
traits:
  text_type: "'glm5_next_text'"
  vision_type: "'glm5_next_vision'"
