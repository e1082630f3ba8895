extends: multimodal/_common
traits:
  text_type: "'gemma3_text'"
  vision_type: vision_config.model_type ?? 'siglip_vision_model'
  merge: max((vision.tile_patches ?? 1) // mm_tokens_per_image, 1)
projector:
  norm: {norm: vision.hidden}
  project: {gemm: [vision.hidden, text.hidden]}
defaults: {tie_word_embeddings: true, mm_tokens_per_image: 256}
