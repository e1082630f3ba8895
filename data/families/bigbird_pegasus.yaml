extends: pegasus
terms:
  block_sparse: (attention_type ?? 'block_sparse') == 'block_sparse' and not decodes
traits:
  qkv_bias: use_bias
  output_bias: use_bias
  # The encoder attends as in big_bird.
  sparse_top_k: (7 + num_random_blocks) * block_size if block_sparse else null
  index_heads: 0
  attention_dropout: 0 if block_sparse else attention_probs_dropout_prob ?? attention_dropout
  activation_dropout: activation_dropout if decodes else 0
  tied_embeddings: whole and tie_word_embeddings
warnings:
  attention_type:
    if: block_sparse
    say: is block_sparse, which is priced like other sparse attention, not by its own kernels
defaults:
  encoder_layers: 16
  decoder_layers: 16
  vocab_size: 96103
  max_position_embeddings: 4096
  block_size: 64
  num_random_blocks: 3
