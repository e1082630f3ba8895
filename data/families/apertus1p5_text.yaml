extends: apertus
traits:
  vocab: output_vocab_size ?? vocab_size
input_parts:
  # Tokens of images and sound are read, but a pruned head never predicts them.
  input_only_tokens: {table: [vocab_size - trait.vocab, hidden_size], if: trait.vocab < vocab_size}
refusals:
  output_vocab_size:
    if: trait.vocab > vocab_size or trait.vocab < vocab_size and tie_word_embeddings
    say: is supported only up to vocab_size, and below it only with an untied head
defaults: {vocab_size: 266752}
