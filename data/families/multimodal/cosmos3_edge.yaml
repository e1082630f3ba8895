extends: multimodal/_common
traits:
  text_type: "'cosmos3_edge_text'"
  vision_type: "'cosmos3_edge_vision'"
  tied_embeddings: false
