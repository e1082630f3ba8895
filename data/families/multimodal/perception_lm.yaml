# Its tower is one of timm's, which the config only names.
extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'llama'
  tied_embeddings: tie_word_embeddings ?? text.tied_embeddings ?? false
  without_head_bias: true
