extends: bamba
traits:
  layer_types: layers_block_type ?? layer_types
  kind: "'linear_attention'"
  positions: "'rotary' if position_embedding_type == 'rope' else 'none'"
  rotary_fraction: null
  mlp_bias: null
  ffn_hidden: shared_intermediate_size
  expert_layer: num_local_experts > 0
  experts: num_local_experts
  top_k: num_experts_per_tok
  expert_ffn_hidden: intermediate_size
  shared_expert_ffn: shared_intermediate_size
  router_score: "'softmax'"
kinds:
  mamba: {mixer: "'mamba2'"}
  attention: {}
defaults:
  intermediate_size: 11008
  num_key_value_heads: null
  vocab_size: 32000
  max_position_embeddings: 2048
  num_local_experts: 8
  num_experts_per_tok: 2
  shared_intermediate_size: 1024
