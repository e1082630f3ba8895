extends: towers/_glm
terms:
  merger: out_hidden_size * channels
traits:
  qk_norm: "'shared'"
defaults: {hidden_size: 1024, intermediate_size: 4096, out_hidden_size: 1536, attention_bias: true}
