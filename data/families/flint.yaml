extends: _routed
traits:
  sinks: true
  sliding_window: sliding_window
  layer_types: layer_types
  sliding_layer: layer > 1 and layer % 4 != 1 and layer + 1 < num_hidden_layers
  expert_layer: >-
    not layer in (mlp_only_layers ?? [0, 1]) and routed > 0
    and (layer + 1) % decoder_sparse_step == 0
  shared_expert_ffn: shared_expert_intermediate_size
kinds:
  full_attention: {rope_head_dim: 0}
defaults:
  num_hidden_layers: 49
  hidden_size: 2048
  intermediate_size: 6144
  num_attention_heads: 32
  num_key_value_heads: 4
  vocab_size: 150144
  max_position_embeddings: 262144
  head_dim: 128
  sliding_window: 513
  decoder_sparse_step: 1
  moe_intermediate_size: 512
  shared_expert_intermediate_size: 1024
  num_experts_per_tok: 6
  num_experts: 256
