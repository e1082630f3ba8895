extends: _modern
traits:
  qkv_bias: use_bias
  output_bias: use_bias
  mlp_bias: use_bias
  attention_dropout: null
  expert_layer: layer > 0 if mlp_layer_types == null else mlp_layer_types[layer] == 'sparse'
  experts: num_experts ?? moe_num_experts
  top_k: num_experts_per_tok ?? moe_k
  expert_ffn_hidden: moe_intermediate_size[0] ?? 1536
  shared_expert_ffn: trait.expert_ffn_hidden * moe_num_shared_experts
  router_bias: true
defaults:
  num_hidden_layers: 28
  hidden_size: 2560
  intermediate_size: 12288
  num_attention_heads: 20
  num_key_value_heads: 4
  vocab_size: 103424
  max_position_embeddings: 131072
  tie_word_embeddings: true
  moe_num_experts: 64
  moe_k: 6
  moe_num_shared_experts: 2
warnings:
  moe_intermediate_size:
    if: true
    say: sizes a second set of experts, for the tokens of images, whose weights are left out
