# Its tower ends in a resampler with latent queries, and is left out.
extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'mistral'
  without_head_bias: true
text_defaults: {max_position_embeddings: 32768}
