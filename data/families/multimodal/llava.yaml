extends: multimodal/_llava
traits:
  tied_embeddings: tie_word_embeddings or text.tied_embeddings or false
