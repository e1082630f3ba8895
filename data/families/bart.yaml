# `architectures` chooses between the whole encoder-decoder and its decoder alone.
extends: _classic
terms:
  whole: "'ConditionalGeneration' in architecture"
  decodes: kind == 'decoder' or not whole
traits:
  layers: num_hidden_layers ?? encoder_layers if whole else decoder_layers
  decoder_layers: decoder_layers if whole else null
  hidden: hidden_size ?? d_model
  heads: decoder_attention_heads if decodes else num_attention_heads ?? encoder_attention_heads
  ffn_hidden: decoder_ffn_dim if decodes else encoder_ffn_dim
  cross_attention: decodes
  positions: "'learned'"
  reserved_positions: 2
  embedding_norm: true
  norm_place: "'on_stream'"
  without_final_norm: true
  # Untied, each stack has a table of tokens beside the shared one.
  untied_copies: 2 * vocab_size * trait.hidden if whole and not tie_word_embeddings else 0
  dropout: dropout
  attention_dropout: attention_dropout
  activation_dropout: activation_dropout
input_parts:
  encoder_positions:
    table: [max_position_embeddings + trait.reserved_positions, trait.hidden]
    if: whole
  encoder_embedding_norm:
    norm: trait.hidden
    bias: true
    if: whole and trait.embedding_norm
refusals:
  add_cross_attention: null
  architectures:
    if: not (whole or 'CausalLM' in architecture)
    say: >-
      must name a ...ForConditionalGeneration (the whole model) or a ...ForCausalLM (its decoder)
warnings:
  architectures:
    if: not whole
    say: names a decoder alone; its cross-attention is priced as if on an input of the same length
  encoder_layerdrop: {if: whole and encoder_layerdrop, say: is left out; every layer counts as run}
  decoder_layerdrop: {say: is left out; every layer counts as run}
defaults:
  encoder_layers: 12
  decoder_layers: 12
  d_model: 1024
  encoder_ffn_dim: 4096
  decoder_ffn_dim: 4096
  encoder_attention_heads: 16
  decoder_attention_heads: 16
  vocab_size: 50265
  max_position_embeddings: 1024
  dropout: 0.1
  tie_word_embeddings: true
