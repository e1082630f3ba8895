extends: multimodal/_tied_by_default
traits:
  text_type: text_config.model_type ?? 'qwen2'
  vision_type: "'ovis2_vision'"
projector:
  # Each token is a mixture of all the rows of this table.
  visual_words: {gemm: [vision.vocab, hidden_size]}
refusals:
  vocab_size:
    if: >-
      not tie_word_embeddings and (vocab_size != (text_config.vocab_size ?? 151936)
      or hidden_size != (text_config.hidden_size ?? 4096))
    say: and hidden_size give the head, and must equal those of text_config
defaults: {hidden_size: 1536, vocab_size: 151643}
