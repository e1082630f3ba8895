# A Llama whose layers a search has thinned, each as its entry in block_configs says.
extends: _biased
terms:
  block: block_configs[layer]
traits:
  ffn_hidden: null
  kind: >-
    'linear_substitute' if (block).attention.replace_with_linear or (block).ffn.replace_with_linear
    else 'sparsified' if (block).attention.sparsify or (block).ffn.sparsify else 'full_attention'
  mlp_bias: mlp_bias
kinds:
  full_attention:
    mixer: "'none' if (block).attention.no_op else 'attention'"
    kv_heads: num_attention_heads // (block).attention.n_heads_in_group
    sliding_window: (block).attention.window_length
    without_mlp: (block).ffn.no_op
    ffn_hidden: ceil(int(2 * (block).ffn.ffn_mult * hidden_size / 3) / 256) * 256
refusals:
  block_configs:
    if: len(block_configs) != num_hidden_layers
    say: needs one entry for each layer
