extends: _biased
terms:
  sliding_heads: num_sliding_attention_heads ?? attention_other_setting.num_attention_heads
  own_heads: >-
    own.num_attention_heads if per_layer_config != null
    else sliding_heads if kind == 'sliding_attention' else null
  # Published configs write these layers as one text, of which only "3,4,..." to the last is read.
  is_text: "',' in moe_layers_enum"
  is_usual_text: moe_layers_enum[0] == '3' and len(moe_layers_enum) == 3 * num_hidden_layers - 17
traits:
  # The lists may go on through the layers of the multi-token-prediction head.
  kind: layer_types[layer] ?? outer.layer_types[layer] ?? 'full_attention'
  heads: own_heads ?? num_attention_heads
  kv_heads: own.num_key_value_heads ?? num_attention_groups ?? num_key_value_heads
  head_dim: own.head_dim ?? head_dim
  sliding_window: own.sliding_window ?? sliding_window ?? outer.sliding_window
  rotary_fraction: rope_parameters[kind].partial_rotary_factor ?? partial_rotary_factors[layer]
  qk_norm: "'shared'"
  gated_attention: true
  gate_per_head: gating == 'per-head' or (gating ?? true)
  mlp_bias: mlp_bias
  expert_layer: >-
    mlp_layer_types[layer] == 'sparse' if mlp_layer_types != null
    else (layer >= 3 if is_text else layer in moe_layers_enum) if moe_layers_enum != null
    else moe_layer_freq[layer] ?? (layer >= 3)
  experts: moe_num_experts ?? n_routed_experts
  top_k: moe_top_k ?? num_experts_per_tok
  expert_ffn_hidden: moe_intermediate_size
  shared_expert_ffn: share_expert_dims ?? share_expert_dim
kinds:
  chunked_attention: null
defaults:
  num_hidden_layers: 45
  hidden_size: 4096
  intermediate_size: 11264
  num_attention_heads: 64
  num_key_value_heads: 8
  head_dim: 128
  vocab_size: 128815
  max_position_embeddings: 128000
  n_routed_experts: 288
  num_experts_per_tok: 8
  moe_intermediate_size: 1280
  share_expert_dim: 1280
refusals:
  per_layer_config: null
  attention_bias: {say: 'leaves the gate alone without a bias, which is not modelled'}
  moe_layers_enum:
    if: mlp_layer_types == null and is_text and not is_usual_text
    say: is a text that is not read, unlike a list of the same numbers
