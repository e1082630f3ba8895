extends: _modern
traits:
  kv_heads: null
  head_dim: null
  attention_dropout: null
  # The 13B models have ALiBi. No key says so, and only their width tells them apart.
  positions: "'none' if hidden_size == 5120 else 'rotary'"
  context_length: max_position_embeddings ?? model_max_length ?? 4096
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 11008
  num_attention_heads: 32
  vocab_size: 125696
