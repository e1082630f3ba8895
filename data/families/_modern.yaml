# Llama's block: RMS norms, rotary positions, grouped queries and a gated MLP.
extends: _common
traits:
  rms_norm: true
  gated_mlp: true
  kv_heads: num_key_value_heads
  head_dim: head_dim ?? hidden_size // num_attention_heads
  attention_dropout: attention_dropout
warnings:
  num_attention_heads:
    if: head_dim == null and hidden_size % num_attention_heads != 0
    say: does not divide hidden_size, so the size of a head is rounded down
