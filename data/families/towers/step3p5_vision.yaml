extends: towers/_vit
terms:
  side: image_size // patch_size
traits:
  layers: layers ?? num_hidden_layers
  hidden: width ?? hidden_size
  heads: heads ?? num_attention_heads
  ffn_hidden: int(trait.hidden * mlp_ratio)
  positions: "'rotary'"
  attention_dropout: attention_dropout
  embedding_norm: true
  without_final_norm: true
  merge: 16
  # This is the view of the whole image. The smaller crops of a larger one are left out.
  tile_size: image_size
input_parts:
  patches: {bias: false}
  positions: {table: [side * side, trait.hidden]}
layer_parts:
  branch_scales: {weights: 2 * trait.hidden}
# Two convolutions of 3x3 each halve the sides. The first is priced once a token, not four times.
projector:
  downsample: {gemm: [9 * trait.hidden, 2 * trait.hidden], bias: true}
  downsample_again: {gemm: [18 * trait.hidden, 4 * trait.hidden], bias: true}
defaults:
  num_hidden_layers: 47
  hidden_size: 1536
  num_attention_heads: 16
  mlp_ratio: 8960 / 1536
  image_size: 728
  patch_size: 14
