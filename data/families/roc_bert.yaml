extends: bert
terms:
  joined: >-
    hidden_size + (pronunciation_embed_dim if enable_pronunciation else 0)
    + (shape_embed_dim if enable_shape else 0)
traits:
  labels: >-
    classes if 'Classification' in task or 'Question' in task
    else 1 if 'MultipleChoice' in task else null
input_parts:
  pronunciations: {table: [pronunciation_vocab_size, pronunciation_embed_dim]}
  shapes: {table: [shape_vocab_size, shape_embed_dim]}
  join: {gemm: [joined, hidden_size], bias: true, if: concat_input}
defaults:
  pronunciation_vocab_size: 910
  pronunciation_embed_dim: 768
  shape_vocab_size: 24858
  shape_embed_dim: 512
  enable_pronunciation: true
  enable_shape: true
  concat_input: true
