extends: roberta
traits:
  norm_place: "'before'"
  without_final_norm: false
