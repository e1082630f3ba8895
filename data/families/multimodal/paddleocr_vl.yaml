extends: multimodal/_flat
traits:
  text_type: "'paddleocr_vl_text'"
  vision_type: "'paddleocr_vl_vision'"
  tied_embeddings: (tie_word_embeddings ?? true) or (text_config.tie_word_embeddings ?? true)
warnings:
  tie_word_embeddings:
    if: tie_word_embeddings == false and trait.tied_embeddings
    say: is ignored, as in transformers, unless it is false in a text_config too
