# A tower, a projector of two GEMMs, and any language model under a head of the whole model's.
extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'llama'
  vision_type: vision_config.model_type ?? 'clip_vision_model'
  without_head_bias: true
  # The first position, which is CLIP's class token, makes no token.
  tile_patches: >-
    vision.tile_patches - 1 if vision.tile_patches and vision_feature_select_strategy == 'default'
    else null
projector:
  up:
    gemm: [len(vision_feature_layer) * vision.hidden, text.hidden]
    bias: multimodal_projector_bias
  down: {gemm: [text.hidden, text.hidden], bias: multimodal_projector_bias}
defaults:
  multimodal_projector_bias: true
  vision_feature_layer: -2
  vision_feature_select_strategy: "'default'"
vision_defaults:
  num_hidden_layers: 24
  hidden_size: 1024
  intermediate_size: 4096
  num_attention_heads: 16
  patch_size: 14
  image_size: 336
