# No encoder, so its one layer is empty: embedded patches go straight to the language model.
extends: towers/_vit
traits:
  layers: 1
  mixer: "'none'"
  without_mlp: true
  ffn_hidden: null
  without_final_norm: true
