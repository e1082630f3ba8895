# A convolutional codec turns images into ordinary tokens.
extends: multimodal/_common
traits:
  text_type: "'emu3'"
warnings:
  vq_config: {say: is left out; only the text model counts}
