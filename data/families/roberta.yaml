extends: bert
traits:
  # Positions start after that of the padding token.
  context_length: max_position_embeddings - 2
  reserved_positions: 2
defaults: {vocab_size: 50265}
