extends: _biased
traits:
  head_dim: head_dim
  mlp_bias: mlp_bias
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 11008
  num_attention_heads: 32
  vocab_size: 32000
  max_position_embeddings: 2048
