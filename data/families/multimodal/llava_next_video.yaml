extends: multimodal/llava_next
traits:
  tied_embeddings: tie_word_embeddings or text.tied_embeddings or false
projector:
  # Only the frames of a video pass through it.
  video_pooling:
    weights: >-
      (vision.hidden * spatial_pool_stride * spatial_pool_stride + 1)
      * (spatial_pool_out_channels ?? vision.hidden)
    if: spatial_pool_mode == 'conv'
defaults: {spatial_pool_stride: 2}
