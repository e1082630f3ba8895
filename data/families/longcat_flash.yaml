# Each of its layers counts as two. The experts run beside the first one's MLP, as a shared expert.
extends: _latent
terms:
  routed: num_local_experts ?? n_routed_experts
  dense_width: intermediate_size ?? ffn_hidden_size
  doubled: num_hidden_layers // 2 if num_hidden_layers != null else num_layers
traits:
  layers: 2 * doubled
  ffn_hidden: dense_width
  expert_layer: layer % 2 == 0
  idle_experts: zero_expert_num
  top_k: num_experts_per_tok ?? moe_topk
  expert_ffn_hidden: moe_intermediate_size ?? expert_ffn_hidden_size
  shared_expert_ffn: dense_width
  router_bias: router_bias
refusals:
  qk_head_dim:
    if: (qk_head_dim ?? trait.head_dim) != trait.head_dim
    say: must be the sum of qk_nope_head_dim and qk_rope_head_dim
  ngram_vocab_size_ratio: {say: "adds tables of hashed n-grams, which are not modelled"}
defaults:
  num_layers: 28
  hidden_size: 6144
  ffn_hidden_size: 12288
  num_attention_heads: 64
  vocab_size: 131072
  max_position_embeddings: 131072
  kv_lora_rank: 512
  q_lora_rank: 1536
  qk_nope_head_dim: 128
  qk_rope_head_dim: 64
  v_head_dim: 128
  n_routed_experts: 512
  zero_expert_num: 256
  moe_topk: 12
  expert_ffn_hidden_size: 2048
