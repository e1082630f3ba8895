extends: xlm-roberta
terms:
  bottleneck: hidden_size // adapter_reduction_factor
  adapter: 2 * hidden_size * bottleneck + bottleneck + hidden_size
  idle_adapters: (len(languages) ?? 1) - 1
traits:
  norm_place: "'before' if pre_norm else 'on_stream'"
  without_final_norm: not pre_norm
# Each language has an adapter, and a text passes through that of its own language only.
layer_parts:
  adapter_norm: {norm: hidden_size, bias: true, if: adapter_layer_norm}
  adapter_down: {gemm: [hidden_size, bottleneck], bias: true}
  adapter_up: {gemm: [bottleneck, hidden_size], bias: true}
  idle_adapters: {weights: idle_adapters * adapter, if: idle_adapters > 0}
warnings:
  languages:
    if: idle_adapters > 0
    say: names several, but a batch is priced as of one; the other adapters are held and not run
defaults: {adapter_reduction_factor: 2}
