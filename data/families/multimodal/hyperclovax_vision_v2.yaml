extends: multimodal/_common
terms:
  named: vision_config.model_type ?? 'qwen2_5_vl'
traits:
  text_type: text_config.model_type ?? 'hyperclovax'
  vision_type: "'qwen2_5_vl_vision' if named in ['qwen2_5_vl', 'qwen2_5_vl_vision'] else null"
  tied_embeddings: tie_word_embeddings ?? true
projector:
  project: {gemm: ['vision_config.out_hidden_size ?? 3584', text.hidden], bias: true}
