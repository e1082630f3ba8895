extends: bert
traits:
  layers: num_hidden_layers ?? n_layers
  hidden: hidden_size ?? emb_dim
  heads: num_attention_heads ?? n_heads
  ffn_hidden: 4 * trait.hidden
  vocab: n_words ?? vocab_size
  # Languages take the place of token types.
  token_types: n_langs if n_langs > 1 and use_lang_emb else null
  bidirectional: not causal
  dropout: dropout
  attention_dropout: attention_dropout
  head_transform: false
  untied_copies: null
  pooler: false
refusals:
  asm: {say: "asks for an adaptive softmax, which is not modelled"}
  architectures:
    if: >-
      'MultipleChoice' in task or ('Question' in task and not 'Simple' in task)
      or ('Sequence' in task and not (summary_use_proj and summary_proj_to_labels))
    say: names a head that is not modelled
defaults:
  num_hidden_layers: null
  hidden_size: null
  num_attention_heads: null
  n_layers: 12
  emb_dim: 2048
  n_heads: 16
  vocab_size: 30145
  n_langs: 1
  use_lang_emb: true
  summary_use_proj: true
  summary_proj_to_labels: true
  dropout: 0.1
  attention_dropout: 0.1
