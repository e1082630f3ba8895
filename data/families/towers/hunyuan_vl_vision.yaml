extends: towers/hy_v4_vl_vision
projector:
  up: {gemm: [joined, 2 * hidden_size]}
  down: {gemm: [2 * hidden_size, 4 * hidden_size]}
  newline: {weights: 4 * hidden_size}
  project: {gemm: [4 * hidden_size, text.hidden], bias: true}
  markers: {weights: 3 * text.hidden}
  norm: {norm: text.hidden}
defaults: {num_hidden_layers: 27, hidden_size: 1152, intermediate_size: 4304}
