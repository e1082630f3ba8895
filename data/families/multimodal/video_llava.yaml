# Its two towers, for images and for videos, are left out.
extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'llama'
  without_head_bias: true
