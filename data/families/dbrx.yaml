extends: _common
terms:
  depth: num_hidden_layers ?? n_layers
  width: hidden_size ?? d_model
  queries: num_attention_heads ?? n_heads
traits:
  layers: depth
  hidden: width
  heads: queries
  kv_heads: attn_config.kv_n_heads
  context_length: max_position_embeddings ?? max_seq_len
  norm_without_bias: true
  dropout: resid_pdrop
  attention_dropout: attn_config.attn_pdrop
  gated_mlp: true
  ffn_hidden: ffn_config.ffn_hidden_size
  expert_layer: true
  experts: ffn_config.moe_num_experts
  top_k: ffn_config.moe_top_k
  expert_ffn_hidden: ffn_config.ffn_hidden_size
refusals:
  tie_word_embeddings: {say: is supported only when false}
# num_key_value_heads is left out: transformers copies it there from attn_config.
watched: [head_dim, sliding_window, layer_types, attention_bias, mlp_bias, num_experts,
          num_local_experts]
defaults:
  vocab_size: 32000
  d_model: 2048
  n_heads: 16
  n_layers: 24
  max_seq_len: 2048
  attn_config.kv_n_heads: 1
  ffn_config.ffn_hidden_size: 3584
  ffn_config.moe_num_experts: 4
  ffn_config.moe_top_k: 1
