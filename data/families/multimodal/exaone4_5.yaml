extends: multimodal/_common
terms:
  named: text_config.model_type ?? 'exaone4'
traits:
  text_type: "'exaone4' if named == 'exaone4_5_text' else named"
  vision_type: "'exaone4_5_vision'"
