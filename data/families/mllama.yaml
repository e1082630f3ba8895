extends: _modern
terms:
  sees_images: layer in (cross_attention_layers ?? [3, 8, 13, 18, 23, 28, 33, 38])
traits:
  head_dim: hidden_size // num_attention_heads
  attention_dropout: dropout
  mixer: "'none' if sees_images else 'attention'"
  cross_attention: sees_images
  qk_norm: "'shared' if sees_images else 'none'"
input_parts:
  special_tokens: {table: [8, hidden_size]}
layer_parts:
  gates: {weights: 2, if: sees_images}
defaults:
  num_hidden_layers: 40
  hidden_size: 4096
  intermediate_size: 14336
  num_attention_heads: 32
  num_key_value_heads: 8
  vocab_size: 128256
  max_position_embeddings: 131072
