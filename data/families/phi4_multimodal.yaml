extends: phi3
defaults: {num_key_value_heads: 8, vocab_size: 200064, max_position_embeddings: 131072}
