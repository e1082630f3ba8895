extends: multimodal/cohere2_vision
projector:
  norm: {norm: trait.merge * vision.hidden, bias: true}
defaults: {alignment_intermediate_size: null}
vision_defaults:
  num_hidden_layers: 26
  intermediate_size: 4304
  num_attention_heads: 14
  patch_size: 14
  image_size: 384
  vision_use_head: false
