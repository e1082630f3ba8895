extends: llama
traits:
  norm_place: "'around' if use_post_norm else 'before'"
defaults: {use_post_norm: true}
