extends: multimodal/_common
terms:
  inner: text_config.model_type ?? 'gemma'
traits:
  text_type: "'paligemma' if inner == 'gemma' else 'paligemma2' if inner == 'gemma2' else inner"
  vision_type: vision_config.model_type ?? 'siglip_vision_model'
  without_head_bias: true
projector:
  project: {gemm: [vision.hidden, projection_dim], bias: true}
defaults: {tie_word_embeddings: true, projection_dim: 2048}
text_defaults:
  num_hidden_layers: 18
  hidden_size: 2048
  intermediate_size: 16384
  num_attention_heads: 8
  num_key_value_heads: 1
  vocab_size: 257152
vision_defaults:
  num_hidden_layers: 27
  hidden_size: 1152
  intermediate_size: 4096
  num_attention_heads: 16
  patch_size: 14
  vision_use_head: false
