extends: _classic
traits:
  qk_norm: "'shared' if qk_layernorm else 'none'"
  rotary_fraction: rope_parameters.partial_rotary_factor ?? partial_rotary_factor
  dropout: hidden_dropout
  attention_dropout: attention_dropout
defaults:
  num_hidden_layers: 36
  hidden_size: 4096
  intermediate_size: 16384
  num_attention_heads: 64
  vocab_size: 262144
  max_position_embeddings: 16384
  hidden_act: "'relu2'"
  qk_layernorm: true
  partial_rotary_factor: 0.5
