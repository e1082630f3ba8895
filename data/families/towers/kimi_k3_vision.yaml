extends: towers/_vit
terms:
  merged: trait.merge * (mm_hidden_size ?? vt_hidden_size)
traits:
  layers: vt_num_hidden_layers
  hidden: vt_hidden_size
  heads: vt_num_attention_heads
  head_dim: (qkv_hidden_size ?? vt_hidden_size) // vt_num_attention_heads
  ffn_hidden: vt_intermediate_size
  rms_norm: norm_type == 'rmsnorm'
  positions: "'rotary'"
  qkv_bias: attn_bias
  output_bias: attn_bias
  mlp_bias: linear_bias
  merge: at(merge_kernel_size, 0) * at(merge_kernel_size, 1)
input_parts:
  patches: {bias: patch_embed_proj_bias}
  positions: {table: [init_pos_emb_height * init_pos_emb_width, vt_hidden_size]}
projector:
  up: {gemm: [merged, merged]}
  down: {gemm: [merged, text.hidden]}
  norm: {norm: text.hidden}
refusals:
  mm_projector_type: {if: mm_projector_type != 'patchmergerv2', say: must be patchmergerv2}
  mlp_type: {if: mlp_type != 'mlp2', say: must be mlp2}
