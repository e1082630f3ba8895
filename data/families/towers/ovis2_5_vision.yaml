extends: towers/_merging
terms:
  side: image_size // patch_size
  window_side: window_size // spatial_merge_size // patch_size
  words: vocab_size - num_visual_indicator_tokens
traits:
  attention_dropout: attention_dropout
  layer_types: layer_types
  sliding_window: window_side * window_side * trait.merge
kinds:
  sliding_attention: null
  window_attention: {needs: sliding_window}
input_parts:
  positions: {table: [side * side, hidden_size]}
# A token is a mixture of the embeddings of a visual vocabulary.
projector:
  up: null
  down: null
  scores: {gemm: [joined, words]}
  norm: {norm: words, bias: true}
  embeddings: {gemm: [vocab_size, text.hidden]}
defaults:
  patch_size: 16
  image_size: 512
  window_size: 112
  vocab_size: 65536
  num_visual_indicator_tokens: 4
