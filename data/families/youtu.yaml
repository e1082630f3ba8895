extends: _latent
traits:
  expert_layer: null
defaults:
  num_hidden_layers: 32
  hidden_size: 2048
  intermediate_size: 6144
  num_attention_heads: 16
  vocab_size: 128256
  max_position_embeddings: 131072
  kv_lora_rank: 512
  q_lora_rank: 1536
  qk_rope_head_dim: 64
  v_head_dim: 128
  qk_nope_head_dim: 128
  tie_word_embeddings: true
