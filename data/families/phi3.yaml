extends: _modern
traits:
  keeps_fused_qkv: true
  rotary_fraction: rope_parameters.partial_rotary_factor ?? partial_rotary_factor
  dropout: resid_pdrop
  sliding_window: sliding_window
  sliding_layer: true
defaults:
  num_hidden_layers: 32
  hidden_size: 3072
  intermediate_size: 8192
  num_attention_heads: 32
  vocab_size: 32064
  max_position_embeddings: 4096
