extends: towers/siglip_vision_model
terms:
  pools: true
defaults:
  num_hidden_layers: 27
  hidden_size: 1152
  intermediate_size: 4304
  num_attention_heads: 16
  image_size: 448
  patch_size: 14
