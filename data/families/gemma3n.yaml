extends: gemma2
traits:
  bidirectional: not (is_causal ?? true)
  sliding_layer: (layer + 1) % 5 != 0
  qk_norm: "'shared'"
  shares_kv: layer >= num_hidden_layers - num_kv_shared_layers
  ffn_hidden: at(intermediate_size, layer)
  per_layer_embedding: hidden_size_per_layer_input
  per_layer_vocab: vocab_size_per_layer_input
# AltUp keeps several streams, and runs each layer on one. Only that one's activations are counted.
input_parts:
  altup_spread: {gemm: [hidden_size, hidden_size], times: altup_num_inputs - 1}
layer_parts:
  laurel_down: {gemm: [hidden_size, laurel_rank]}
  laurel_up: {gemm: [laurel_rank, hidden_size]}
  laurel_norm: {norm: hidden_size}
  altup_norm: {norm: hidden_size}
  altup_router: {gemm: [hidden_size, altup_num_inputs]}
  altup_predict: {gemm: [altup_num_inputs, altup_num_inputs * altup_num_inputs]}
  altup_correct: {gemm: [altup_num_inputs, altup_num_inputs]}
  altup_scale: {weights: hidden_size}
output_parts:
  altup_gather: {gemm: [hidden_size, hidden_size], times: altup_num_inputs - 1}
quirks:
  zero-centred norms: null
  rotary base of the sliding layers: true
refusals:
  num_kv_shared_layers:
    if: num_kv_shared_layers >= num_hidden_layers
    say: leaves no layer with keys and values of its own
defaults:
  num_hidden_layers: 35
  hidden_size: 2048
  intermediate_size: 16384
  num_key_value_heads: 2
  vocab_size: 262400
  max_position_embeddings: 32768
  sliding_window: 512
  num_kv_shared_layers: 15
  hidden_size_per_layer_input: 256
  vocab_size_per_layer_input: 262144
  altup_num_inputs: 4
  laurel_rank: 64
