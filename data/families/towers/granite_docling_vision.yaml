extends: towers/siglip_vision_model
terms:
  pools: false
  coarse: trait.merge * hidden_size
  fine: (scale_factor // 2) * (scale_factor // 2) * hidden_size
  taps: len(deepstack_visual_indexes) ?? 3
traits:
  merge: scale_factor * scale_factor
output_parts:
  connector_norm: {norm: hidden_size, bias: true}
projector:
  project: {gemm: [coarse, out_hidden_size]}
  norm: {norm: out_hidden_size, bias: true, times: 2}
  mix: {gemm: [out_hidden_size, out_hidden_size]}
  deepstack_norm: {norm: coarse, bias: true, times: taps}
  deepstack_up: {gemm: [coarse, out_hidden_size], bias: true, times: taps}
  deepstack_down: {gemm: [out_hidden_size, out_hidden_size], bias: true, times: taps}
  # The fine route, with four times the tokens, is idle unless a request asks for it.
  fine_project: {weights: fine * out_hidden_size, if: use_fine_route}
  fine_deepstack:
    weights: 2 * fine + (fine + out_hidden_size + 2) * out_hidden_size
    times: taps
    if: use_fine_route
defaults: {image_size: 512, out_hidden_size: 1024, scale_factor: 4, use_fine_route: true}
