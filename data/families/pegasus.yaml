# Its tables of positions are frozen, but held as parameters.
extends: mbart
traits:
  reserved_positions: 0
  embedding_norm: false
