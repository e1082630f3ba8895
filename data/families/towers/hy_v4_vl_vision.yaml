extends: towers/_merging
terms:
  side: max_image_size // patch_size
traits:
  heads: attention_heads ?? num_attention_heads
  head_dim: head_dim ?? hidden_size // trait.heads
  attention_dropout: attention_dropout
  positions: "'none'"
  without_final_norm: true
input_parts:
  positions: {table: [side * side + 1, hidden_size]}
output_parts:
  merger_norm: {norm: hidden_size}
projector:
  down: {gemm: [joined, out_hidden_size]}
  newline: {weights: out_hidden_size}
defaults:
  num_hidden_layers: 40
  hidden_size: 1536
  intermediate_size: 6144
  patch_size: 16
  max_image_size: 2048
  out_hidden_size: 6144
