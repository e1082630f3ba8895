extends: bart
defaults:
  encoder_layers: 6
  decoder_layers: 6
  d_model: 768
  encoder_ffn_dim: 3072
  decoder_ffn_dim: 3072
  encoder_attention_heads: 12
  decoder_attention_heads: 12
  vocab_size: 50005
  attention_dropout: 0.1
