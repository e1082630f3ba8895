extends: _routed_gated
traits:
  heads: num_attention_heads_per_layer[layer] ?? num_attention_heads
  # Even with gating off there is a gate, on each number.
  gate_per_head: gating == 'per-head' or gating != 'per-element' and gating
  rotary_fraction: >-
    rope_parameters[kind].partial_rotary_factor if rope_parameters != null
    else 0.5 if kind == 'full_attention' else 1
  shared_expert_ffn: shared_expert_intermediate_size
layer_parts:
  selection_bias: {weights: routed, if: trait.expert_layer}
defaults:
  num_hidden_layers: 40
  hidden_size: 2048
  intermediate_size: 8192
  num_attention_heads: 48
  num_key_value_heads: 8
  vocab_size: 100352
  max_position_embeddings: 131072
  head_dim: 128
  sliding_window: 512
  moe_intermediate_size: 512
  shared_expert_intermediate_size: 512
  num_experts_per_tok: 8
  num_experts: 256
  gating: true
