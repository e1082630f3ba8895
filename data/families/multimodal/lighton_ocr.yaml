extends: multimodal/mistral3
traits:
  text_type: text_config.model_type ?? 'qwen3'
projector:
  up: {gemm: [vision.hidden, text.hidden], bias: false}
  down: {bias: false}
text_defaults:
  num_hidden_layers: 28
  hidden_size: 1024
  intermediate_size: 3072
  num_attention_heads: 16
  vocab_size: 151936
  max_position_embeddings: 40960
