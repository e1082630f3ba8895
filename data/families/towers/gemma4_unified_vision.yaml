extends: towers/_patches_alone
terms:
  pixels: 3 * trait.patch_size * trait.patch_size
traits:
  hidden: mm_embed_dim
  patch_size: pooling_kernel_size * patch_size
  # Any image is scaled to at most 280 tokens, and a square one to 16 x 16.
  tile_size: 16 * trait.patch_size
input_parts:
  patches: {gemm: [pixels, mm_embed_dim]}
  pixel_norm: {norm: pixels, bias: true}
  positions: {table: [mm_posemb_size, mm_embed_dim], times: 2}
  norm: {norm: mm_embed_dim, bias: true, times: 2}
projector:
  project: {gemm: [output_proj_dims, text.hidden]}
defaults:
  patch_size: 16
  pooling_kernel_size: 3
  mm_embed_dim: 3840
  mm_posemb_size: 1120
  output_proj_dims: 3840
