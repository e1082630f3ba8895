extends: towers/_glm
terms:
  merger: intermediate_size
  side: image_size // patch_size
traits:
  ffn_hidden: out_hidden_size
  output_bias: false
  mlp_bias: false
  embedding_norm: true
input_parts:
  positions: {table: [side * side, hidden_size]}
defaults:
  hidden_size: 1536
  intermediate_size: 13696
  num_heads: 12
  image_size: 336
  out_hidden_size: 4096
