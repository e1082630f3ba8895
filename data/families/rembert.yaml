extends: _narrow_bert
terms:
  embedded: input_embedding_size
input_parts:
  project: {gemm: [hidden_size, hidden_size], bias: true, if: not narrow}
refusals:
  architectures:
    if: predicts_words
    say: >-
      must name RemBertModel or a classifier, as a language head of another width than the
      embeddings is not modelled
defaults:
  num_hidden_layers: 32
  hidden_size: 1152
  input_embedding_size: 256
  intermediate_size: 4608
  num_attention_heads: 18
  vocab_size: 250300
  hidden_dropout_prob: 0
  attention_probs_dropout_prob: 0
  tie_word_embeddings: false
