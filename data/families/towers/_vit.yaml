# A vision transformer: layer norms, a plain MLP, biases, and a GEMM on each patch.
traits:
  layers: num_hidden_layers
  hidden: hidden_size
  heads: num_attention_heads
  ffn_hidden: intermediate_size
  bidirectional: true
  positions: "'none'"
  qkv_bias: true
  output_bias: true
  mlp_bias: true
  patch_size: patch_size
  kind: "'sliding_attention' if trait.sliding_layer else 'full_attention'"
kinds:
  full_attention: {sliding_window: null}
  sliding_attention: {needs: sliding_window}
input_parts:
  patches: {gemm: [num_channels * patch_size * patch_size, trait.hidden], bias: true}
defaults: {num_channels: 3}
