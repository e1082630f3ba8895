extends: granitemoe
traits:
  shared_expert_ffn: shared_intermediate_size
defaults: {shared_intermediate_size: 0}
