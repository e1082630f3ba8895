extends: towers/_merging
terms:
  side: image_size // patch_size
traits:
  attention_dropout: attention_dropout
input_parts:
  positions: {table: [side * side, hidden_size]}
output_parts:
  merger_norm: {norm: hidden_size, bias: true}
defaults: {image_size: 384}
