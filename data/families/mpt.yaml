extends: _common
terms:
  width: hidden_size ?? d_model
traits:
  layers: num_hidden_layers ?? n_layers
  hidden: width
  heads: num_attention_heads ?? n_heads
  ffn_hidden: 4 * width
  context_length: max_seq_len
  positions: "'none'"
  norm_without_bias: true
  dropout: attn_config.attn_pdrop
  attention_dropout: attn_config.attn_pdrop
# MPT's own code honours these, and transformers does not.
refusals:
  expansion_ratio:
    if: (expansion_ratio ?? 4) != 4
    say: is supported only at 4
  no_bias:
    if: not (no_bias ?? true)
    say: is supported only when true
  attn_config:
    if: >-
      attn_config.qk_ln or not (attn_config.alibi ?? true)
      or (attn_config.attn_type ?? 'multihead_attention') != 'multihead_attention'
    say: is supported only for multi-head attention with ALiBi and without qk_ln
defaults:
  vocab_size: 50368
  n_layers: 24
  d_model: 2048
  n_heads: 16
  max_seq_len: 2048
  tie_word_embeddings: true
