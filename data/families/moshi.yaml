extends: _modern
traits:
  # ffn_dim counts the gate too.
  ffn_hidden: ffn_dim // 2
  sliding_window: sliding_window
  sliding_layer: true
  tied_embeddings: false
input_parts:
  start_token: {table: [1, hidden_size]}
refusals:
  architectures:
    if: not 'CausalLM' in architecture
    say: must name MoshiForCausalLM, as the audio codec and the depth decoder are not modelled
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  ffn_dim: 22528
  num_attention_heads: 32
  vocab_size: 32000
  max_position_embeddings: 3000
  sliding_window: 3000
