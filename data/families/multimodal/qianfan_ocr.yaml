extends: multimodal/internvl
traits:
  text_type: text_config.model_type ?? 'qwen3'
  vision_type: "'qianfan_ocr_vision'"
warnings:
  tie_word_embeddings: null
defaults: {tie_word_embeddings: false}
