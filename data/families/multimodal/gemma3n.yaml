# Its tower is convolutional, and left out.
extends: multimodal/_common
traits:
  text_type: "'gemma3n_text'"
defaults: {tie_word_embeddings: true}
