extends: _modern
traits:
  kv_heads: null
  head_dim: kv_channels
  # intermediate_size counts the gate too.
  ffn_hidden: intermediate_size // 2
  qkv_bias: true
  output_bias: not no_bias
  mlp_bias: not no_bias
  rotary_fraction: rotary_pct
  attention_dropout: attn_dropout_prob
warnings:
  visual: {say: is left out; only the text model counts}
  audio: {say: is left out; audio is not priced}
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 22016
  num_attention_heads: 32
  kv_channels: 128
  vocab_size: 151936
  max_position_embeddings: 8192
  no_bias: true
