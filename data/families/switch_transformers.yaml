extends: t5
terms:
  decoder_depth: num_decoder_layers ?? num_layers
  encoder_step: encoder_sparse_step ?? num_layers // (num_sparse_encoder_layers or 1)
  decoder_step: decoder_sparse_step ?? decoder_depth // (num_sparse_decoder_layers or 1)
traits:
  head_dim: d_kv
  gated_mlp: false
  tied_embeddings: tie_word_embeddings
  # Untied, the encoder and the decoder each get a token table beside the shared one.
  untied_copies: 0 if tie_word_embeddings else 2 * vocab_size * (hidden_size ?? d_model)
  expert_layer: encoder_step == 1 or encoder_step > 1 and layer % encoder_step == 1
  experts: num_experts
  top_k: 1
  expert_ffn_hidden: d_ff
  router_bias: router_bias
kinds:
  decoder: {expert_layer: decoder_step == 1 or decoder_step > 1 and layer % decoder_step == 1}
warnings:
  tie_word_embeddings: null
  is_gated_act: {say: is ignored; transformers builds these MLPs without a gate}
defaults:
  num_layers: 12
  num_decoder_layers: 12
  d_model: 768
  num_heads: 12
  num_experts: 8
  num_sparse_encoder_layers: 3
  num_sparse_decoder_layers: 3
