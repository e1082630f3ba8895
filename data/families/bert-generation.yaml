extends: bert
terms:
  predicts_words: not 'Encoder' in task
traits:
  token_types: null
  head_transform: false
  pooler: false
  labels: null
warnings:
  architectures:
    if: architecture != null and not ('Encoder' in task or 'Decoder' in task)
    say: names no class of this family, and is counted as BertGenerationDecoder
defaults:
  num_hidden_layers: 24
  hidden_size: 1024
  intermediate_size: 4096
  num_attention_heads: 16
  vocab_size: 50358
