extends: towers/_llama_vit
terms:
  words: vocab_size - num_visual_indicator_tokens
traits:
  vocab: vocab_size  # Of the visual words, which the projector scores.
  positions: "'none'"
  embedding_norm: true
  qkv_bias: qkv_bias
  output_bias: qkv_bias
  mlp_bias: mlp_bias
  tile_size: image_size
  tile_patches: (image_size // patch_size) * (image_size // patch_size)
  merge: hidden_stride * hidden_stride
input_parts:
  patches: {bias: true}
  positions: {table: [trait.tile_patches, hidden_size]}
projector:
  scores: {gemm: [trait.merge * hidden_size, words]}
  norm: {norm: words, bias: true}
defaults:
  num_hidden_layers: 24
  hidden_size: 1024
  intermediate_size: 2816
  num_attention_heads: 8
  image_size: 224
  patch_size: 14
  hidden_stride: 1
  vocab_size: 16384
  num_visual_indicator_tokens: 5
