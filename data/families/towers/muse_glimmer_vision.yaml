extends: towers/_vit
traits:
  positions: "'rotary'"
  embedding_norm: true
  merge: merge_size * merge_size
  layer_types: layer_types
  kind: >-
    'window_attention' if (layer + 1) % 4 and layer + 1 < num_hidden_layers else 'full_attention'
  sliding_window: pos_emb_height * pos_emb_height
kinds:
  sliding_attention: null
  window_attention: {needs: sliding_window}
input_parts:
  patches: {gemm: [3 * patch_temporal * patch_size * patch_size, hidden_size], bias: false}
  positions: {table: [pos_emb_height * pos_emb_width, hidden_size]}
defaults:
  num_hidden_layers: 50
  hidden_size: 1536
  intermediate_size: 8960
  num_attention_heads: 16
  patch_size: 14
  patch_temporal: 2
  merge_size: 2
  pos_emb_height: 32
  pos_emb_width: 32
