extends: towers/qwen3_5_vision
terms:
  # Each of these layers has a merger of its own, which feeds an early layer of the text model.
  taps: len(deepstack_visual_indexes)
projector:
  deepstack_norm: {norm: joined, bias: true, times: taps}
  deepstack_up: {gemm: [joined, joined], bias: true, times: taps}
  deepstack_down: {gemm: [joined, out_hidden_size], bias: true, times: taps}
defaults:
  deepstack_visual_indexes: [8, 16, 24]
