# It takes no images here, as its tower merges patches between two of its layers.
extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'qwen3_5_text'
