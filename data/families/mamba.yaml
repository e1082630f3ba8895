extends: _common
traits:
  rms_norm: true
  positions: "'none'"
  # Nothing bounds the context.
  context_length: max_position_embeddings ?? 134217728
  heads: null
  ffn_hidden: null
  without_mlp: true
  mixer: "'mamba'"
  mamba_width: intermediate_size ?? int(expand * hidden_size)
  mamba_dt_rank: ceil(hidden_size / 16) if time_step_rank == 'auto' else time_step_rank
  mamba_state: state_size
  mamba_convolution: conv_kernel
  mamba_bias: use_bias
  mamba_without_convolution_bias: not use_conv_bias
defaults:
  num_hidden_layers: 32
  hidden_size: 768
  vocab_size: 50280
  tie_word_embeddings: true
  expand: 2
  time_step_rank: "'auto'"
  state_size: 16
  conv_kernel: 4
  use_conv_bias: true
