extends: qwen4_moe
defaults:
  indexer_budget: null
  indexer_n_heads: null
  indexer_head_dim: null
  indexer_compress_ratio: null
