extends: multimodal/_tied_by_default
traits:
  text_type: text_config.model_type ?? 'mistral'
  vision_type: vision_config.model_type ?? 'pixtral'
  merge: spatial_merge_size * spatial_merge_size
projector:
  norm: {norm: vision.hidden}
  merge: {gemm: [trait.merge * vision.hidden, vision.hidden]}
  up:
    gemm: [len(vision_feature_layer) * vision.hidden, text.hidden]
    bias: multimodal_projector_bias
  down: {gemm: [text.hidden, text.hidden], bias: multimodal_projector_bias}
defaults: {spatial_merge_size: 2, vision_feature_layer: -1}
text_defaults:
  num_hidden_layers: 40
  hidden_size: 5120
  intermediate_size: 32768
  num_attention_heads: 32
  num_key_value_heads: 8
  head_dim: 128
  vocab_size: 131072
  sliding_window: null
vision_defaults: {patch_size: 14}
