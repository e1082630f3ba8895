extends: _biased
terms:
  mamba_inner: mamba_expand * hidden_size
traits:
  kind: "'full_attention' if layer in attn_layer_indices else 'linear_attention'"
  rotary_fraction: rope_parameters.partial_rotary_factor ?? 0.5
  mlp_bias: mlp_bias
  mamba_heads: mamba_n_heads
  mamba_head_dim: mamba_inner // mamba_n_heads if mamba_d_head == 'auto' else mamba_d_head
  mamba_groups: mamba_n_groups
  mamba_state: mamba_d_state
  mamba_convolution: mamba_d_conv
  mamba_bias: mamba_proj_bias
  mamba_without_convolution_bias: not mamba_conv_bias
kinds:
  linear_attention: {mixer: "'mamba2'"}
refusals:
  mamba_n_heads:
    if: trait.mamba_head_dim * mamba_n_heads != mamba_inner
    say: times mamba_d_head must be the width of the Mamba mixer
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 14336
  num_attention_heads: 32
  num_key_value_heads: 8
  vocab_size: 128000
  max_position_embeddings: 262144
  mamba_expand: 2
  mamba_n_heads: 128
  mamba_d_head: "'auto'"
  mamba_n_groups: 1
  mamba_d_state: 256
  mamba_d_conv: 4
  mamba_conv_bias: true
