extends: glm4_moe
traits:
  qk_norm: null
defaults: {vocab_size: 151424, max_position_embeddings: 65536, attention_bias: true}
warnings:
  use_qk_norm: {say: 'is ignored, as in transformers'}
