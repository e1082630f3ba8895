extends: _classic
terms:
  width: hidden_size ?? n_embd
traits:
  layers: num_hidden_layers ?? n_layer
  hidden: width
  heads: num_attention_heads ?? n_head
  ffn_hidden: n_inner ?? 4 * width
  context_length: max_position_embeddings ?? n_positions
  positions: "'learned'"
  dropout: resid_pdrop
  attention_dropout: attn_pdrop
defaults:
  activation_function: "'gelu_new'"
  vocab_size: 50257
  n_layer: 12
  n_embd: 768
  n_head: 12
  n_positions: 1024
  resid_pdrop: 0.1
  attn_pdrop: 0.1
  tie_word_embeddings: true
