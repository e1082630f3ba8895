# Its tower is left out, with the convolutional codec and the head that generate images.
extends: multimodal/_tied_by_default
traits:
  text_type: text_config.model_type ?? 'llama'
