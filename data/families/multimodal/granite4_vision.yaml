# Its projectors are Q-Formers with latent queries, so the tower is left out.
extends: multimodal/_common
traits:
  text_type: "'granite'"
