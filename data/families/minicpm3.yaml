extends: _latent
traits:
  v_head_dim: v_head_dim ?? hidden_size // num_attention_heads
  mlp_bias: mlp_bias
  expert_layer: null
defaults:
  num_hidden_layers: 62
  hidden_size: 2560
  intermediate_size: 6400
  num_attention_heads: 40
  vocab_size: 73448
  max_position_embeddings: 32768
  tie_word_embeddings: true
  kv_lora_rank: 256
  q_lora_rank: 768
  qk_nope_head_dim: 64
  qk_rope_head_dim: 32
