extends: bamba
terms:
  mamba_inner: mamba_d_ssm ?? mamba_expand * hidden_size
traits:
  kind: "'hybrid'"
  rotary_fraction: null
  mamba_bias: mamba_proj_bias and projectors_bias
  mamba_without_norm: not mamba_rms_norm
kinds:
  hybrid: {mixer: "'mamba2'", beside_attention: true}
layer_parts:
  # Each of the mixer's two projections may have a bias without the other.
  mamba_input_bias:
    weights: 2 * mamba_inner + 2 * mamba_n_groups * mamba_d_state + mamba_n_heads
    if: mamba_proj_bias and not projectors_bias
  mamba_output_bias: {weights: hidden_size, if: projectors_bias and not mamba_proj_bias}
defaults: {max_position_embeddings: 8192, mamba_d_ssm: 1024}
