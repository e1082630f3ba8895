extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'qwen3'
  tied_embeddings: tie_word_embeddings ?? true
text_defaults:
  num_hidden_layers: 28
  hidden_size: 1024
  intermediate_size: 3072
  num_attention_heads: 16
  num_key_value_heads: 8
  max_position_embeddings: 131072
