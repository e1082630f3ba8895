extends: internlm2
traits:
  kv_heads: null
