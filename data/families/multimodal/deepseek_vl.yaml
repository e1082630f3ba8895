extends: multimodal/_tied_by_default
traits:
  text_type: text_config.model_type ?? 'llama'
  vision_type: vision_config.model_type ?? 'siglip_vision_model'
projector:
  up: {gemm: [vision.hidden, text.hidden], bias: true}
  down: {gemm: [text.hidden, text.hidden], bias: true}
