# BERT whose embeddings may have a width of their own, in which they are summed and normalised.
extends: bert
terms:
  embedded: embedding_size ?? hidden_size
  narrow: embedded != hidden_size
traits:
  embedding_width: embedded
  positions: "'none' if narrow else 'learned'"
  token_types: null if narrow else type_vocab_size
  embedding_norm: not narrow
  head_transform: not narrow
input_parts:
  positions: {table: [max_position_embeddings, embedded], if: narrow}
  token_types: {table: [type_vocab_size, embedded], if: narrow}
  norm: {norm: embedded, bias: true, if: narrow}
  project_bias: {weights: hidden_size, if: narrow}
output_parts:
  project_bias: {weights: embedded, if: narrow and predicts_words}
  transform_norm: {norm: embedded, bias: true, if: narrow and predicts_words}
