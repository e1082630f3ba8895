# Its tower is convolutional, and left out.
extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'qwen2'
  tied_embeddings: tie_word_embeddings or text.tied_embeddings or false
  without_head_bias: true
text_defaults:
  num_hidden_layers: 28
  hidden_size: 3584
  intermediate_size: 18944
  num_attention_heads: 28
  num_key_value_heads: 4
  vocab_size: 152128
