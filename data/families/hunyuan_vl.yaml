extends: _biased
traits:
  head_dim: attention_head_dim ?? head_dim ?? hidden_size // num_attention_heads
  vocab: org_vocab_size ?? vocab_size
  qk_norm: "'shared'"
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 11008
  num_attention_heads: 32
  vocab_size: 290943
  max_position_embeddings: 2048
  tie_word_embeddings: true
