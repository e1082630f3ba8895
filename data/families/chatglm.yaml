# ChatGLM2, ChatGLM3 and GLM-4-9B, in their publisher's format.
extends: _modern
traits:
  layers: num_layers
  ffn_hidden: ffn_hidden_size
  vocab: padded_vocab_size
  context_length: seq_length
  kv_heads: multi_query_group_num if multi_query_attention else null
  head_dim: kv_channels
  rotary_fraction: 0.5
  rms_norm: rmsnorm
  without_final_norm: not post_layer_norm
  qkv_bias: add_bias_linear or add_qkv_bias
  output_bias: add_bias_linear
  mlp_bias: add_bias_linear
  dropout: hidden_dropout
  tied_embeddings: false
refusals:
  inner_hidden_size: &first
    say: belongs to the first ChatGLM-6B, which is not modelled
  position_encoding_2d: *first
  pre_seq_len: {say: "adds learned keys and values to each layer, which are not modelled"}
warnings:
  # ChatGLMModel has the whole head.
  architectures:
    if: "'Classification' in architecture"
  quantization_bit: {say: "is left out; the precision is that of the run, not of the checkpoint"}
defaults:
  num_layers: 28
  hidden_size: 4096
  ffn_hidden_size: 13696
  num_attention_heads: 32
  multi_query_group_num: 1
  kv_channels: 128
  padded_vocab_size: 65024
  seq_length: 2048
  rmsnorm: true
  post_layer_norm: true
