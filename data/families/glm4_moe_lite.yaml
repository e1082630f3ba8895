extends: deepseek_v3
traits:
  expert_layer: layer > 0 if mlp_layer_types == null else mlp_layer_types[layer] == 'sparse'
defaults:
  num_hidden_layers: 47
  hidden_size: 2048
  intermediate_size: 10240
  num_attention_heads: 20
  vocab_size: 154880
  max_position_embeddings: 202752
  q_lora_rank: 768
  qk_nope_head_dim: 192
  v_head_dim: 256
  n_routed_experts: 64
  num_experts_per_tok: 4
  moe_intermediate_size: 1536
