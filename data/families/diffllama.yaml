extends: _biased
layer_parts:
  lambdas: {weights: 4 * trait.head_dim}
warnings:
  model_type:
    say: >-
      has differential attention, whose heads each weigh two heads of values; it is priced as plain
      attention, which leaves out a third of the attention core's arithmetic
defaults:
  num_hidden_layers: 16
  hidden_size: 2048
  intermediate_size: 8192
  num_attention_heads: 32
  vocab_size: 32000
  max_position_embeddings: 2048
