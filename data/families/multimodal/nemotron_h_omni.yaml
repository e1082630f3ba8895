extends: multimodal/_common
terms:
  language: text_config ?? llm_config
  features: vit_hidden_size ?? 1280 if vision_hidden_size == 1280 else vision_hidden_size
traits:
  text: "'llm_config' if text_config == null and llm_config != null else 'text_config'"
  text_type: (language).model_type ?? 'nemotron_h'
  vision_type: vision_config.model_type ?? 'radio'
  tied_embeddings: null  # The language model holds the head.
  merge: int(1 / downsample_ratio) * int(1 / downsample_ratio)
projector:
  tower_norm: {norm: features, bias: true, if: (language).num_nextn_predict_layers}
  norm: {norm: trait.merge * features}
  up: {gemm: [trait.merge * features, projector_hidden_size]}
  down: {gemm: [projector_hidden_size, text.hidden]}
warnings:
  sound_config: {say: is left out; audio is not priced}
defaults: {downsample_ratio: 0.5, vision_hidden_size: 1280, projector_hidden_size: 4096}
vision_defaults: {video_temporal_patch_size: 2}
