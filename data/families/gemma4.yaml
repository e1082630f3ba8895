extends: gemma2
terms:
  # The last layer sees the whole sequence, whatever layer_types says.
  is_last: layer == num_hidden_layers - 1
  is_global: kind == 'full_attention' or is_last
  # The keys for global layers hold only in a config without per_layer_config.
  takes_global_keys: is_global and per_layer_config == 'unset'
traits:
  bidirectional: use_bidirectional_attention == 'all' or not (is_causal ?? true)
  sliding_layer: (layer + 1) % 6 != 0
  sliding_window: null if is_last else sliding_window
  head_dim: global_head_dim ?? 512 if takes_global_keys else own.head_dim ?? head_dim
  kv_heads: >-
    num_global_key_value_heads ?? num_key_value_heads if takes_global_keys and attention_k_eq_v
    else own.num_key_value_heads ?? num_key_value_heads
  rotary_fraction: >-
    null if not is_global
    else rope_parameters.full_attention.partial_rotary_factor if rope_parameters else 0.25
  qk_norm: "'shared'"
  values: "'from_keys' if attention_k_eq_v and is_global else 'own'"
  shares_kv: layer >= num_hidden_layers - num_kv_shared_layers
  ffn_hidden: intermediate_size * (2 if use_double_wide_mlp and trait.shares_kv else 1)
  expert_layer: enable_moe_block
  experts: num_experts
  top_k: top_k_experts
  expert_ffn_hidden: moe_intermediate_size
  shared_expert_ffn: trait.ffn_hidden  # The dense MLP stays, beside the experts.
  per_layer_embedding: hidden_size_per_layer_input
  per_layer_vocab: vocab_size_per_layer_input
layer_parts:
  branch_norm: {norm: hidden_size, times: 3, if: trait.expert_layer}
  router_scales: {weights: hidden_size + num_experts, if: trait.expert_layer}
quirks:
  zero-centred norms: null
  rotary base of the sliding layers: true
refusals:
  per_layer_config: null
  num_kv_shared_layers:
    if: num_kv_shared_layers >= num_hidden_layers
    say: leaves no layer with keys and values of its own
warnings:
  num_attention_heads: null
defaults:
  num_hidden_layers: 30
  vocab_size: 262144
  max_position_embeddings: 131072
  sliding_window: 512
  per_layer_config: "'unset'"
  num_kv_shared_layers: 0
  hidden_size_per_layer_input: 256
  vocab_size_per_layer_input: 262144
