extends: towers/_merging
terms:
  joined: adapter_in_dim * trait.merge
  # A layer's experts, unless mlp_layer_types alone describes the layers. They grow with depth.
  pyramid: >-
    pyramid_num_routed[layer] ?? (min(4 * (layer - 24), 64) if mlp_layer_types == null else null)
  routed: pyramid if per_layer_config == null else own.num_local_experts
traits:
  hidden: embed_dim ?? hidden_size
  heads: num_heads ?? num_attention_heads
  rms_norm: true
  embedding_norm: true
  qk_norm: "'shared'"
  qkv_bias: use_bias ?? attention_bias
  output_bias: trait.qkv_bias
  attention_dropout: attention_dropout
  gated_mlp: true
  mlp_bias: mlp_bias
  ffn_hidden: own.intermediate_size ?? intermediate_size
  expert_layer: mlp_layer_types[layer] == 'sparse' if pyramid == null else pyramid > 0
  experts: routed ?? num_local_experts
  top_k: min(own.num_experts_per_tok ?? num_experts_per_tok ?? capacity_factor ?? 2, trait.experts)
  expert_ffn_hidden: own.moe_intermediate_size ?? moe_intermediate_size
  merge: adapter_merge_size * adapter_merge_size
output_parts:
  merger_norm: {norm: adapter_in_dim, bias: true}
projector:
  down: {gemm: [joined, adapter_out_dim]}
defaults:
  num_hidden_layers: 42
  hidden_size: 1536
  intermediate_size: 4224
  num_attention_heads: 24
  num_local_experts: 64
  moe_intermediate_size: 2112
  adapter_in_dim: 1536
  adapter_out_dim: 5120
  adapter_merge_size: 2
