extends: mixtral
traits:
  rms_norm: false
  qkv_bias: attention_bias
  output_bias: attention_bias
  head_bias: lm_head_bias
  experts: num_local_experts
  top_k: 2
  router_score: "'sparsemixer'"
warnings:
  num_experts_per_tok:
    if: num_experts_per_tok != 2
    say: is ignored, as in transformers; this router always chooses 2 experts
defaults: {intermediate_size: 6400, vocab_size: 32064, num_local_experts: 16}
