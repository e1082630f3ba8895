extends: _narrow_bert
terms:
  predicts_words: "'MaskedLM' in task or 'CausalLM' in task"
  # In pretraining it says of each token whether it was replaced.
  discriminates: "'PreTraining' in task"
traits:
  untied_copies: null
  pooler: "'Sequence' in task or ('MultipleChoice' in task and summary_use_proj)"
  labels: >-
    classes if 'Classification' in task or 'Question' in task
    else 1 if discriminates or 'MultipleChoice' in task else null
  labels_per_token: discriminates or 'Token' in task or 'Question' in task
output_parts:
  discriminator: {gemm: [hidden_size, hidden_size], bias: true, if: discriminates}
warnings:
  architectures:
    if: not (predicts_words or trait.labels or 'Model' in task)
defaults:
  hidden_size: 256
  embedding_size: 128
  intermediate_size: 1024
  num_attention_heads: 4
  summary_use_proj: true
