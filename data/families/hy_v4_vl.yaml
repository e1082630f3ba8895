extends: hy_v4
defaults:
  num_hidden_layers: 78
  hidden_size: 6144
  intermediate_size: 18432
  num_attention_heads: 64
  q_lora_rank: 2048
  moe_intermediate_size: 2048
  index_n_heads: 32
