extends: towers/_merging
# Published configs spell the sizes in a way that transformers does not read. The defaults stand in
# the formulas, so that only a size that differs from them gets a warning.
terms:
  rows: pos_emb_height ?? 64
  columns: pos_emb_width ?? 64
traits:
  layers: num_hidden_layers ?? 27
  hidden: hidden_size ?? 1152
  heads: num_attention_heads ?? 16
  ffn_hidden: intermediate_size ?? 4304
  merge: merge_kernel_size[0] * merge_kernel_size[1]
input_parts:
  patches: {gemm: [3 * patch_size * patch_size, trait.hidden]}
  positions: {table: [rows * columns, trait.hidden]}
output_parts:
  merger_norm: {norm: 'outer.projection_hidden_size ?? 1152', bias: true}
defaults:
  num_hidden_layers: null
  hidden_size: null
  intermediate_size: null
  num_attention_heads: null
  merge_kernel_size: [2, 2]
warnings:
  vt_num_hidden_layers:
    if: (vt_num_hidden_layers ?? trait.layers) != trait.layers
    say: is ignored, as in transformers; write it as num_hidden_layers
  vt_hidden_size:
    if: (vt_hidden_size ?? trait.hidden) != trait.hidden
    say: is ignored, as in transformers; write it as hidden_size
  vt_intermediate_size:
    if: (vt_intermediate_size ?? trait.ffn_hidden) != trait.ffn_hidden
    say: is ignored, as in transformers; write it as intermediate_size
  vt_num_attention_heads:
    if: (vt_num_attention_heads ?? trait.heads) != trait.heads
    say: is ignored, as in transformers; write it as num_attention_heads
