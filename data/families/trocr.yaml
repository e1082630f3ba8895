extends: bart
terms:
  whole: false
traits:
  layers: num_hidden_layers ?? decoder_layers
  heads: num_attention_heads ?? decoder_attention_heads
  ffn_hidden: decoder_ffn_dim
  positions: "'learned' if use_learned_position_embeddings else 'none'"
  embedding_norm: layernorm_embedding
refusals:
  architectures: null
  cross_attention_hidden_size:
    if: (cross_attention_hidden_size ?? trait.hidden) != trait.hidden
    say: is supported only where it equals d_model
defaults:
  encoder_layers: null
  encoder_ffn_dim: null
  encoder_attention_heads: null
  max_position_embeddings: 512
  use_learned_position_embeddings: true
  layernorm_embedding: true
