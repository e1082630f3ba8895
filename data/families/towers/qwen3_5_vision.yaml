extends: towers/_qwen
input_parts:
  patches: {bias: true}
  positions: {table: [num_position_embeddings, hidden_size]}
defaults: {depth: 27, patch_size: 16, num_position_embeddings: 2304}
