extends: _classic
traits:
  keeps_fused_qkv: true
  qkv_bias: attention_bias
  output_bias: attention_bias
  rotary_fraction: rope_parameters.partial_rotary_factor ?? rotary_pct
  dropout: hidden_dropout
  attention_dropout: attention_dropout
quirks:
  attention beside the MLP: use_parallel_residual ?? true
defaults:
  num_hidden_layers: 44
  hidden_size: 6144
  intermediate_size: 24576
  num_attention_heads: 64
  vocab_size: 50432
  max_position_embeddings: 2048
  attention_bias: true
  rotary_pct: 0.25
