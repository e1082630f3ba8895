extends: llama
traits:
  head_dim: null
  qk_norm: "'per_head'"
  norm_place: "'after' if swin_norm else 'before'"
layer_parts:
  qk_norm_biases: {weights: hidden_size // trait.heads * (trait.heads + trait.kv_heads)}
warnings:
  vq_config: {say: is left out; only the text model counts}
defaults: {num_key_value_heads: 32, vocab_size: 65536, max_position_embeddings: 4096}
