extends: gemma
traits:
  norm_place: "'around'"
  sliding_window: sliding_window
  layer_types: layer_types
  sliding_layer: layer % 2 == 0
quirks:
  scale of attention: (query_pre_attn_scalar ?? trait.head_dim) != trait.head_dim
defaults:
  num_hidden_layers: 26
  hidden_size: 2304
  intermediate_size: 9216
  num_attention_heads: 8
  num_key_value_heads: 4
  vocab_size: 256000
  max_position_embeddings: 8192
  sliding_window: 4096
