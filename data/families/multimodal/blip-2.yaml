# Its Q-Former has latent queries, so the tower is left out.
extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'opt'
  tied_embeddings: null  # The language model holds the head.
