extends: _common
terms:
  width: n_embed ?? hidden_size
  parallel_norms: num_ln_in_parallel_attn ?? (2 if new_decoder_architecture else 1)
traits:
  hidden: width
  ffn_hidden: ffn_hidden_size ?? 4 * width
  kv_heads: num_kv_heads if new_decoder_architecture else 1 if multi_query else null
  positions: "'none' if alibi else 'rotary'"
  norm_place: "'shared' if parallel_attn and parallel_norms != 2 else 'before'"
  qkv_bias: bias
  output_bias: bias
  mlp_bias: bias
  dropout: hidden_dropout
  attention_dropout: attention_dropout
defaults:
  num_hidden_layers: 32
  hidden_size: 4544
  num_attention_heads: 71
  vocab_size: 65024
  max_position_embeddings: 2048
  multi_query: true
  parallel_attn: true
  tie_word_embeddings: true
