extends: towers/_llama_vit
traits:
  kv_heads: num_key_value_heads
  head_dim: head_dim
  qk_norm: "'shared'"
  norm_place: "'around'"
  without_final_norm: true
  merge: pooling_kernel_size * pooling_kernel_size
  # Any image is scaled to at most 280 tokens, and a square one to 16 x 16.
  tile_size: 16 * pooling_kernel_size * patch_size
input_parts:
  patches: {gemm: [3 * patch_size * patch_size, hidden_size]}
  positions: {table: [position_embedding_size, hidden_size], times: 2}
defaults:
  num_hidden_layers: 16
  hidden_size: 768
  intermediate_size: 3072
  num_attention_heads: 12
  num_key_value_heads: 12
  head_dim: 64
  patch_size: 16
  pooling_kernel_size: 3
  position_embedding_size: 10240
