extends: _biased
traits:
  qk_norm: "'shared'"
# transformers passes over these, so would not build the model that they describe.
refusals:
  use_cla: {say: is not supported}
  use_mla: {say: is not supported}
defaults:
  num_hidden_layers: 32
  hidden_size: 4096
  intermediate_size: 11008
  num_attention_heads: 32
  vocab_size: 290943
  max_position_embeddings: 2048
