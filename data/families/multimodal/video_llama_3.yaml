extends: multimodal/_common
traits:
  text_type: text_config.model_type ?? 'qwen2'
  vision_type: "'video_llama_3_vision'"
  tied_embeddings: tie_word_embeddings or text.tied_embeddings or false
projector:
  up: {gemm: [vision.hidden, text.hidden], bias: true}
  down: {gemm: [text.hidden, text.hidden], bias: true}
