# Without a text_config, the language model's keys are at the top.
extends: multimodal/_common
traits:
  text: "'text_config' if text_config != null else null"
