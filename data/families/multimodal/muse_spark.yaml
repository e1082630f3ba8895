extends: multimodal/muse_glimmer
traits:
  text_type: "'muse_spark_text'"
  tied_embeddings: false
