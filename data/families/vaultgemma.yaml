extends: gemma2
traits:
  norm_place: null
  bidirectional: not (is_causal ?? true)
