extends: towers/_qwen
traits:
  hidden: embed_dim
  ffn_hidden: int(embed_dim * mlp_ratio)
projector:
  down: {gemm: [joined, hidden_size]}
defaults: {embed_dim: 1280, hidden_size: 3584, mlp_ratio: 4}
