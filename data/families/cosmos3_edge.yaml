extends: _biased
traits:
  gated_mlp: false
  mlp_bias: mlp_bias
defaults:
  num_hidden_layers: 28
  hidden_size: 2048
  intermediate_size: 9216
  num_attention_heads: 16
  num_key_value_heads: 8
  head_dim: 128
  vocab_size: 131072
  max_position_embeddings: 131072
  hidden_act: "'relu2'"
