extends: mamba
traits:
  mixer: "'mamba2'"
  mamba_width: null
  mamba_dt_rank: null
  mamba_heads: num_heads
  mamba_head_dim: head_dim
  mamba_groups: n_groups
refusals:
  num_heads:
    if: num_heads * head_dim != int(expand * hidden_size)
    say: times head_dim must be expand times hidden_size
defaults:
  num_hidden_layers: 64
  hidden_size: 4096
  vocab_size: 32768
  tie_word_embeddings: false
  num_heads: 128
  head_dim: 64
  n_groups: 8
  state_size: 128
