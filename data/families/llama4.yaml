extends: _biased
traits:
  ffn_hidden: intermediate_size_mlp
  sliding_window: attention_chunk_size
  layer_types: layer_types
  sliding_layer: no_rope_layers[layer] ?? (layer + 1) % no_rope_layer_interval
  expert_layer: >-
    layer in moe_layers if moe_layers != null else (layer + 1) % interleave_moe_layer_step == 0
  experts: num_local_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: intermediate_size
  shared_expert_ffn: intermediate_size
  router_score: "'sigmoid'"
  normalised_top_k: false
  no_rotary_interval: no_rope_layer_interval
quirks:
  router weights on the experts' inputs: true
  L2 norm on queries and keys: use_qk_norm ?? true
  chunked attention (a sliding window stands in): attention_chunk_size
  temperature of attention in long sequences: attn_temperature_tuning ?? true
warnings:
  attention_chunk_size:
    say: is counted as a sliding window, which overstates attention in sequences longer than it
defaults:
  num_hidden_layers: 48
  hidden_size: 5120
  intermediate_size: 8192
  num_attention_heads: 40
  num_key_value_heads: 8
  vocab_size: 202048
  max_position_embeddings: 131072
  intermediate_size_mlp: 16384
  head_dim: 128
  num_local_experts: 16
  num_experts_per_tok: 1
  interleave_moe_layer_step: 1
  no_rope_layer_interval: 4
  attention_chunk_size: 8192
