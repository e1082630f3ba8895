extends: multimodal/_flat
traits:
  text_type: "'dots3_note_text'"
  vision_type: "'dots3_note_vision_encoder'"
