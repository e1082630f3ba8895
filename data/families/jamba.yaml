extends: _modern
traits:
  positions: "'none'"
  kind: "'full_attention' if layer % attn_layer_period == attn_layer_offset else 'linear_attention'"
  mamba_width: mamba_expand * hidden_size
  mamba_dt_rank: ceil(hidden_size / 16) if mamba_dt_rank == 'auto' else mamba_dt_rank
  mamba_state: mamba_d_state
  mamba_convolution: mamba_d_conv
  mamba_bias: mamba_proj_bias
  mamba_without_convolution_bias: not mamba_conv_bias
  expert_layer: trait.experts > 1 and layer % expert_layer_period == expert_layer_offset
  experts: num_local_experts ?? num_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: intermediate_size
kinds:
  linear_attention: {mixer: "'mamba'"}
layer_parts:
  select_norm: {norm: trait.mamba_dt_rank + 2 * mamba_d_state, if: kind == 'linear_attention'}
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 14336
  num_attention_heads: 32
  num_key_value_heads: 8
  vocab_size: 65536
  max_position_embeddings: 262144
  attn_layer_period: 8
  attn_layer_offset: 4
  expert_layer_period: 2
  expert_layer_offset: 1
  num_experts: 16
  num_experts_per_tok: 2
  mamba_expand: 2
  mamba_dt_rank: "'auto'"
  mamba_d_state: 16
  mamba_d_conv: 4
  mamba_conv_bias: true
