extends: multimodal/_common
traits:
  text_type: "'granite_docling_text'"
  vision_type: "'granite_docling_vision'"
  most_tiles: 32
  thumbnail: true
projector:
  router_score: {gemm: [vision.hidden, 1], bias: true, if: density_router_hidden_size}
  router_norm: {norm: vision.hidden, bias: true, if: density_router_hidden_size}
  router_up:
    {gemm: [vision.hidden, density_router_hidden_size], bias: true, if: density_router_hidden_size}
  router_down: {gemm: [density_router_hidden_size, 1], bias: true, if: density_router_hidden_size}
defaults: {tie_word_embeddings: true}
