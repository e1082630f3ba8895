extends: multimodal/_common
traits:
  text: "'text_config' if text_config != null else null"
  text_type: text_config.model_type ?? 'persimmon'
  vision: null
  vision_type: "'fuyu'"
  without_head_bias: true
