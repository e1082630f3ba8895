extends: multimodal/gemma3
traits:
  text_type: text_config.model_type ?? 'gemma3_text'
  tied_embeddings: tie_word_embeddings or text.tied_embeddings or false
  without_head_bias: true
defaults: {tie_word_embeddings: false}
