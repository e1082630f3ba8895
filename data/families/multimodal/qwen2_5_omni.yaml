extends: multimodal/qwen2_5_omni_thinker
traits:
  text: "'thinker_config.text_config'"
  vision: "'thinker_config.vision_config'"
  tied_embeddings: thinker_config.tie_word_embeddings ?? false
warnings:
  talker_config:
    if: true
    say: is left out, and so is audio; only the thinker's text and images are priced
