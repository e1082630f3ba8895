extends: pegasus
defaults:
  encoder_layers: 2
  decoder_layers: 24
  d_model: 2560
  encoder_ffn_dim: 10240
  decoder_ffn_dim: 10240
  encoder_attention_heads: 32
  decoder_attention_heads: 32
  vocab_size: 8008
  max_position_embeddings: 128
