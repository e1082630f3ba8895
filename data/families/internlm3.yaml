extends: llama
traits:
  qkv_bias: qkv_bias ?? attention_bias
  output_bias: qkv_bias ?? attention_bias
  mlp_bias: bias ?? mlp_bias
defaults:
  num_hidden_layers: 48
  intermediate_size: 10240
  num_key_value_heads: 2
  vocab_size: 128512
  max_position_embeddings: 32768
  head_dim: 128
