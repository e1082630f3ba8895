# It takes no images here, as their tokens go to experts of their own in every layer.
extends: multimodal/_common
traits:
  text_type: "'ernie4_5_vl_moe_text'"
  tied_embeddings: tie_word_embeddings ?? true
