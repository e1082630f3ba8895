extends: _modern
traits:
  qkv_bias: attention_bias
  output_bias: attention_out_bias
  mlp_bias: mlp_bias
  dropout: residual_dropout
defaults:
  num_hidden_layers: 64
  hidden_size: 4096
  intermediate_size: 27648
  num_attention_heads: 80
  num_key_value_heads: 8
  vocab_size: 155136
  max_position_embeddings: 524288
  head_dim: 128
  attention_bias: true
  attention_dropout: 0.1
  residual_dropout: 0.1
