extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'qwen2'
  vision_type: "'got_ocr2_vision'"
  without_head_bias: true
defaults: {tie_word_embeddings: true}
text_defaults:
  num_hidden_layers: 24
  hidden_size: 1024
  intermediate_size: 2816
  num_attention_heads: 16
  num_key_value_heads: 16
  vocab_size: 151860
