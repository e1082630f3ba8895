# Its two towers, for low and for high resolution, are left out.
extends: multimodal/_tied_by_default
traits:
  text_type: text_config.model_type ?? 'llama'
