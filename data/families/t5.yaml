extends: _common
traits:
  layers: num_hidden_layers ?? num_layers
  decoder_layers: num_decoder_layers ?? num_layers
  hidden: hidden_size ?? d_model
  heads: num_attention_heads ?? num_heads
  head_dim: head_dim ?? d_kv
  ffn_hidden: d_ff
  gated_mlp: "'gated' in feed_forward_proj"
  rms_norm: true
  # Relative positions set no limit; this is the length that T5 was trained on.
  context_length: n_positions ?? 512
  positions: "'none'"
  position_buckets: relative_attention_num_buckets
  tied_embeddings: true
  dropout: dropout_rate
  attention_dropout: dropout_rate
  activation_dropout: dropout_rate
warnings:
  tie_word_embeddings:
    if: not (tie_word_embeddings ?? true)
    say: >-
      is false, yet transformers builds T5 with a tied head, as it is counted here; a checkpoint
      with its own head holds vocab_size x d_model more parameters
defaults:
  vocab_size: 32128
  num_layers: 6
  d_model: 512
  num_heads: 8
  d_kv: 64
  d_ff: 2048
  relative_attention_num_buckets: 32
  dropout_rate: 0.1
  tie_word_embeddings: true
