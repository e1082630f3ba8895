extends: multimodal/minicpmv4_6
traits:
  tied_embeddings: tie_word_embeddings ?? true
