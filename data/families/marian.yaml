# Its tables of positions are frozen, but held as parameters.
extends: bart
terms:
  whole: "'MTModel' in architecture"
  two_vocabularies: whole and not share_encoder_decoder_embeddings
traits:
  vocab: (decoder_vocab_size or vocab_size) if two_vocabularies else vocab_size
  reserved_positions: 0
  embedding_norm: false
  untied_copies: >-
    2 * vocab_size * trait.hidden if whole and not (tie_word_embeddings or two_vocabularies) else 0
input_parts:
  encoder_tokens: {table: [vocab_size, trait.hidden], if: two_vocabularies}
refusals:
  architectures:
    say: must name MarianMTModel (the whole model) or MarianForCausalLM (its decoder)
  decoder_vocab_size:
    if: not two_vocabularies and (decoder_vocab_size or vocab_size) != vocab_size
    say: may differ from vocab_size only where the encoder has a table of its own
defaults: {vocab_size: 58101, share_encoder_decoder_embeddings: true}
