extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'lfm2'
  vision_type: vision_config.model_type ?? 'siglip2_vision_model'
  tied_embeddings: tie_embedding ?? tie_word_embeddings ?? false
  without_head_bias: true
  merge: downsample_factor * downsample_factor
  tile_size: tile_size ?? 512
  most_tiles: max_tiles ?? 10
  thumbnail: use_thumbnail ?? true
projector:
  norm: {norm: trait.merge * vision.hidden, bias: true, if: projector_use_layernorm}
  up: {gemm: [trait.merge * vision.hidden, projector_hidden_size], bias: projector_bias}
  down: {gemm: [projector_hidden_size, text.hidden], bias: projector_bias}
defaults:
  tie_word_embeddings: true
  downsample_factor: 2
  projector_hidden_size: 2560
  projector_bias: true
  projector_use_layernorm: true
