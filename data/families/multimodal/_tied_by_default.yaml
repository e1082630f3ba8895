# transformers ties the head unless the config says not to, though a checkpoint may hold its own.
extends: multimodal/_common
traits:
  without_head_bias: true
warnings:
  tie_word_embeddings:
    if: >-
      outer.tie_word_embeddings == null and text_config != null
      and not text_config.tie_word_embeddings
    say: >-
      is missing, so like transformers this ties the head; if the checkpoint has a head of its own,
      set it to false
defaults: {tie_word_embeddings: true}
