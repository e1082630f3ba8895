extends: deepseek_v32
terms:
  indexers: indexer_types ?? index_topk_pattern
  shares_index: >-
    indexers[layer] in ['shared', 'S'] if indexers != null
    else max(layer - index_skip_topk_offset + 1, 0) % max(index_topk_freq, 1) != 0
traits:
  index_heads: 0 if shares_index else index_n_heads
defaults:
  num_hidden_layers: 78
  hidden_size: 6144
  intermediate_size: 12288
  num_attention_heads: 64
  vocab_size: 154880
  max_position_embeddings: 202752
  q_lora_rank: 2048
  qk_nope_head_dim: 192
  v_head_dim: 256
  index_n_heads: 32
  index_topk_freq: 1
  index_skip_topk_offset: 2
