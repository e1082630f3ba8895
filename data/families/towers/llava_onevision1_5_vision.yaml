extends: towers/_qwen
terms: {frames: 1}
traits:
  embedding_norm: true
input_parts:
  class_token: {weights: hidden_size}
  class_position: {weights: hidden_size // trait.heads // 2}
projector:
  down: {gemm: [joined, 'text_hidden_size ?? out_hidden_size']}
defaults: {depth: 24, hidden_size: 1024, intermediate_size: 4096, out_hidden_size: 4096}
