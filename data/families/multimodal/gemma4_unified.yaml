extends: multimodal/_common
traits:
  text_type: "'gemma4_unified_text'"
  vision_type: "'gemma4_unified_vision' if vision_config != null else null"
defaults: {tie_word_embeddings: true}
