# It merges the patches of videos, but not those of images.
extends: towers/_vit
traits:
  positions: "'rotary'"
  attention_dropout: attention_dropout
defaults:
  num_hidden_layers: 12
  hidden_size: 768
  intermediate_size: 3072
  num_attention_heads: 12
  patch_size: 16
