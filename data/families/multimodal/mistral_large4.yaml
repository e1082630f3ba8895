extends: multimodal/mistral3
traits:
  text_type: "'mistral_large4_text'"
warnings:
  tie_word_embeddings: null
defaults: {tie_word_embeddings: false}
text_defaults: null
vision_defaults: {num_hidden_layers: 30, hidden_size: 2048, intermediate_size: 6144}
