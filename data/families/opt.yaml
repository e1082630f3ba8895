extends: _common
traits:
  ffn_hidden: ffn_dim
  embedding_width: word_embed_proj_dim
  positions: "'learned'"
  reserved_positions: 2
  qkv_bias: enable_bias
  output_bias: enable_bias
  mlp_bias: enable_bias
  norm_place: "'before' if do_layer_norm_before else 'on_stream'"
  norm_without_weight: not layer_norm_elementwise_affine
  without_final_norm: _remove_final_layer_norm or not do_layer_norm_before
  dropout: dropout
  attention_dropout: attention_dropout
warnings:
  layerdrop: {say: is left out; every layer counts as run}
defaults:
  activation_function: "'relu'"
  num_hidden_layers: 12
  hidden_size: 768
  num_attention_heads: 12
  vocab_size: 50272
  max_position_embeddings: 2048
  ffn_dim: 3072
  enable_bias: true
  do_layer_norm_before: true
  layer_norm_elementwise_affine: true
  dropout: 0.1
  tie_word_embeddings: true
