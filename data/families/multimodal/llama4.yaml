extends: multimodal/_common
traits:
  text_type: "'llama4_text'"
  vision_type: "'llama4_vision_model'"
  tied_embeddings: null  # The language model holds the head.
  most_tiles: 16
  thumbnail: true
