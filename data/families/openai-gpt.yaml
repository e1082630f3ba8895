extends: gpt2
traits:
  ffn_hidden: 4 * width
  norm_place: "'on_stream'"
  without_final_norm: true
defaults: {vocab_size: 40478, n_positions: 512}
