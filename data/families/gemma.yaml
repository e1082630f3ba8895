extends: _biased
traits:
  fp32_norm_weight: true
  bidirectional: use_bidirectional_attention or not (is_causal ?? true)
  activation: hidden_activation ?? 'gelu_pytorch_tanh'
quirks:
  zero-centred norms: true
  scaled embeddings: true
defaults:
  num_hidden_layers: 28
  hidden_size: 3072
  intermediate_size: 24576
  num_attention_heads: 16
  num_key_value_heads: 16
  vocab_size: 256000
  max_position_embeddings: 8192
  head_dim: 256
  tie_word_embeddings: true
