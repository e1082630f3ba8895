# A language model by itself, or one in the text_config of a model_type that is not known.
extends: multimodal/_common
traits:
  text: "'text_config' if text_config != null else null"
  text_type: text_config.model_type ?? model_type
  tied_embeddings: tie_word_embeddings if text_config != null else null
