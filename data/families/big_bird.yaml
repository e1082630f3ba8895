extends: bert
terms:
  block_sparse: (attention_type ?? 'block_sparse') == 'block_sparse' and not is_decoder
  answers: "'Question' in task"
traits:
  qkv_bias: use_bias
  # A block sees three neighbouring blocks, the two outer ones and some at random. The outer two see
  # all, which adds two blocks to the average.
  sparse_top_k: (7 + num_random_blocks) * block_size if block_sparse else null
  index_heads: 0
  attention_dropout: 0 if block_sparse else attention_probs_dropout_prob
  pooler: not answers
  labels: >-
    classes if 'Classification' in task else 2 if answers or 'PreTraining' in task
    else 1 if 'MultipleChoice' in task else null
output_parts:
  classifier_dense: {gemm: [hidden_size, hidden_size], bias: true, if: "'Sequence' in task"}
  answer_up: {gemm: [hidden_size, intermediate_size], bias: true, if: answers}
  answer_down: {gemm: [intermediate_size, hidden_size], bias: true, if: answers}
  answer_norm: {norm: hidden_size, bias: true, if: answers}
warnings:
  attention_type:
    if: block_sparse
    say: is block_sparse, which is priced like other sparse attention, not by its own kernels
defaults:
  vocab_size: 50358
  max_position_embeddings: 4096
  use_bias: true
  block_size: 64
  num_random_blocks: 3
