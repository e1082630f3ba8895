extends: _classic
terms:
  width: n_embed ?? hidden_size
traits:
  layers: num_hidden_layers ?? n_layer
  hidden: width
  heads: num_attention_heads ?? n_head
  ffn_hidden: 4 * width
  # ALiBi sets no limit; this is the length that BLOOM was trained on.
  context_length: seq_length ?? 2048
  positions: "'none'"
  embedding_norm: true
  dropout: hidden_dropout
  attention_dropout: attention_dropout
defaults: {n_layer: 2, hidden_size: 64, n_head: 8, vocab_size: 250880, tie_word_embeddings: true}
