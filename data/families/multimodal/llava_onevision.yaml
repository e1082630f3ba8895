extends: multimodal/llava_next
traits:
  text_type: text_config.model_type ?? 'qwen2'
  vision_type: vision_config.model_type ?? 'siglip_vision_model'
  tied_embeddings: tie_word_embeddings or text.tied_embeddings or false
  most_tiles: 9  # The tokens of a larger grid are shrunk to those of so many.
warnings:
  vision_aspect_ratio:
    if: (vision_aspect_ratio ?? 'anyres_max_9') != 'anyres_max_9'
    say: is ignored; an image counts as at most 9 tiles and a thumbnail
defaults: {vision_feature_layer: -1, vision_feature_select_strategy: "'full'"}
vision_defaults:
  num_hidden_layers: 26
  hidden_size: 1152
  intermediate_size: 4304
  image_size: 384
  vision_use_head: false
