# It takes no images here, as its tower is a stack of MLPs that each fold pixels together.
extends: multimodal/_common
traits:
  text_type: "'inkling_text'"
  tied_embeddings: false
