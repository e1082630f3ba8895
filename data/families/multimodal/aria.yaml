# Its projector has latent queries, so the tower is left out.
extends: multimodal/_common
traits:
  text_type: "'aria_text'"
