# A branch reads a weighted sum of earlier blocks' outputs. Full attention reads three such sums.
extends: _inkling
traits:
  vocab: unpadded_vocab_size
  gated_attention: true
  ffn_hidden: trait.expert_ffn_hidden
  expert_layer: true
  expert_ffn_hidden: intermediate_size ?? moe_intermediate_size
input_parts:
  # Only the tokens' table is padded, not the head.
  padding_rows:
    table: [vocab_size - unpadded_vocab_size, hidden_size]
    if: vocab_size != unpadded_vocab_size
layer_parts:
  q_norm: {norm: trait.heads * trait.head_dim}
  distance_norm: {norm: trait.heads * d_rel}
  sinks: {gemm: [hidden_size, trait.heads]}
  kv_input_norm: {norm: hidden_size, times: 2, if: not slides}
  kv_convolution_taps: {gemm: [hidden_size, 2 * trait.kv_heads * span], if: not slides}
  attention_depth_score: {gemm: [hidden_size, 1 if slides else 3], if: layer > 0}
  mlp_depth_score: {gemm: [hidden_size, 1]}
output_parts:
  depth_score: {gemm: [hidden_size, 1]}
warnings:
  n_layers_per_attn_res_block:
    say: keeps earlier blocks' outputs; holding, sending and mixing them is not priced
defaults:
  num_hidden_layers: 48
  hidden_size: 4608
  num_attention_heads: 48
  unpadded_vocab_size: 200058
  max_position_embeddings: 1048576
  swa_num_attention_heads: 48
  swa_num_key_value_heads: 8
  sliding_window_size: 1024
  n_layers_per_attn_res_block: 6
  n_routed_experts: 384
  num_experts_per_tok: 8
  moe_intermediate_size: 2304
