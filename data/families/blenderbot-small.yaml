extends: bart
traits:
  reserved_positions: 0
defaults:
  encoder_layers: 8
  decoder_layers: 8
  d_model: 512
  encoder_ffn_dim: 2048
  decoder_ffn_dim: 2048
  max_position_embeddings: 512
