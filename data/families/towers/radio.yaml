extends: towers/_vit
terms:
  plain_width: int(hidden_size * mlp_ratio)
  side: max_img_size // patch_size
traits:
  head_dim: head_dim
  qkv_bias: qkv_bias
  gated_mlp: use_swiglu_ffn
  ffn_hidden: 8 * ceil(plain_width * 2 // 3 / 8) if use_swiglu_ffn else plain_width
  attention_dropout: attention_probs_dropout_prob
  without_final_norm: true
input_parts:
  patches: {bias: false}
  # Only the frames of a video pass through it.
  video_patches:
    weights: video_temporal_patch_size * num_channels * patch_size * patch_size * hidden_size
    if: video_temporal_patch_size != null
  positions: {table: [side * side, hidden_size]}
  registers: {weights: (num_cls_tokens + num_registers) * hidden_size}
layer_parts:
  layer_scales: {weights: 2 * hidden_size}
defaults:
  num_hidden_layers: 32
  hidden_size: 1280
  mlp_ratio: 4
  num_attention_heads: 16
  qkv_bias: true
  patch_size: 16
  max_img_size: 2048
  num_cls_tokens: 3
  num_registers: 7
