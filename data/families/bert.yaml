extends: _classic
terms:
  task: architecture ?? 'ForMaskedLM'
  predicts_words: >-
    'MaskedLM' in task or 'PreTraining' in task or 'LMHead' in task or 'CausalLM' in task
  classes: num_labels ?? len(id2label) ?? 2
traits:
  positions: "'learned'"
  token_types: type_vocab_size
  embedding_norm: true
  norm_place: "'on_stream'"
  without_final_norm: true
  bidirectional: not is_decoder
  dropout: hidden_dropout_prob
  attention_dropout: attention_probs_dropout_prob
  without_language_head: not predicts_words
  head_transform: true
  head_bias: true
  # The head's bias is held twice, and the two are tied only when the embeddings are.
  untied_copies: vocab_size if predicts_words and not tie_word_embeddings else 0
  pooler: >-
    'PreTraining' in task or not (predicts_words or 'Token' in task or 'Question' in task)
  labels: >-
    classes if 'Classification' in task or 'Question' in task
    else 2 if 'PreTraining' in task or 'NextSentence' in task
    else 1 if 'MultipleChoice' in task else null
  labels_per_token: "'Token' in task or 'Question' in task"
refusals:
  position_embedding_type:
    if: (position_embedding_type ?? 'absolute') != 'absolute'
    say: is supported only as absolute
warnings:
  architectures:
    if: >-
      not (predicts_words or 'Classification' in task or 'Question' in task
      or 'NextSentence' in task or 'MultipleChoice' in task or 'Model' in task)
    say: names a head that is not known, which is left out
defaults:
  num_hidden_layers: 12
  hidden_size: 768
  intermediate_size: 3072
  num_attention_heads: 12
  vocab_size: 30522
  max_position_embeddings: 512
  type_vocab_size: 2
  hidden_dropout_prob: 0.1
  attention_probs_dropout_prob: 0.1
  tie_word_embeddings: true
