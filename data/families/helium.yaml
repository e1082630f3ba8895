extends: _modern
traits:
  qkv_bias: attention_bias
  mlp_bias: mlp_bias
refusals:
  head_dim:
    if: trait.head_dim * num_attention_heads != hidden_size
    say: times num_attention_heads is not hidden_size, the width that attention's output must have
defaults:
  num_hidden_layers: 24
  hidden_size: 2560
  intermediate_size: 7040
  num_attention_heads: 20
  num_key_value_heads: 20
  vocab_size: 48000
  max_position_embeddings: 4096
  head_dim: 128
