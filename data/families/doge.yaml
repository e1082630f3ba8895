extends: _biased
terms:
  scored_heads: num_key_value_heads ?? num_attention_heads
traits:
  mlp_bias: mlp_bias
  qk_norm: "'shared'"
  dropout: hidden_dropout
  sliding_window: sliding_window
  sliding_layer: sliding_window != null
  # The keys to keep are chosen by a score of their values, without an indexer.
  sparse_top_k: keep_window_size if sliding_window == null else null
  index_heads: 0
layer_parts:
  key_scores:
    gemm: [scored_heads * trait.head_dim, scored_heads]
    bias: attention_bias
  key_score_scales: {weights: scored_heads}
  residual_scales: {weights: 2 * hidden_size}
refusals:
  is_moe: {say: "asks for experts that are rows of a table, which are not modelled"}
warnings:
  keep_window_size:
    if: sliding_window != null and keep_window_size < sliding_window
    say: is left out beside sliding_window; attention counts as seeing the whole window
# The experts' keys are written into dense configs too.
watched: [kv_lora_rank, layer_types]
defaults:
  num_hidden_layers: 32
  hidden_size: 1024
  intermediate_size: 2048
  num_attention_heads: 8
  vocab_size: 32768
  max_position_embeddings: 2048
  keep_window_size: 2048
