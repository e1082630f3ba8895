# Its tiles overlap and are pooled as one picture, so the tower is left out.
extends: multimodal/_common
traits:
  text_type: "'molmo2_text'"
  tied_embeddings: false
warnings:
  vit_config: {say: is left out; only the text model counts}
