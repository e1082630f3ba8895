extends: towers/siglip_vision_model
terms:
  pools: false
defaults: {hidden_size: 1152, num_attention_heads: 16, patch_size: 32}
