# The first layer has no norm before its attention; the embeddings' norm is counted in that place.
extends: _common
traits:
  norm_without_bias: not norm_bias
  qkv_bias: attention_bias
  output_bias: attention_bias
  gated_mlp: true
  mlp_bias: mlp_bias
  head_bias: decoder_bias
  sliding_window: sliding_window ?? local_attention // 2
  layer_types: layer_types
  sliding_layer: layer % global_attn_every_n_layers != 0
  attention_dropout: attention_dropout
  activation_dropout: mlp_dropout
output_parts:
  transform: {gemm: [hidden_size, hidden_size], bias: classifier_bias}
  transform_norm: {norm: hidden_size, bias: norm_bias}
defaults:
  num_hidden_layers: 22
  hidden_size: 768
  intermediate_size: 1152
  num_attention_heads: 12
  vocab_size: 50368
  max_position_embeddings: 8192
  local_attention: 128
  global_attn_every_n_layers: 3
  decoder_bias: true
  tie_word_embeddings: true
