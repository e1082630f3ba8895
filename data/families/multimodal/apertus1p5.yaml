# A convolutional codec turns images into ordinary tokens.
extends: multimodal/_common
traits:
  text_type: "'apertus1p5_text'"
