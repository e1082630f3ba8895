# The model that Megatron's settings spell out.
extends: _training
defaults:
  # A log, or a YAML file, has the names on the left.
  num_layers: encoder_num_layers
  add_bias_linear: not disable_bias_linear
  hybrid_layer_pattern: hybrid_override_pattern
  hidden_dropout: 0.1
  attention_dropout: 0.1
  position_embedding_type: "'learned_absolute'"
  moe_layer_freq: 1
  moe_router_topk: 2
  kv_lora_rank: 32
  qk_head_dim: 128
  qk_pos_emb_head_dim: 64
  v_head_dim: 128
  mamba_head_dim: 64
  mamba_num_groups: 8
  mamba_state_dim: 128
  linear_num_key_heads: 16
  linear_num_value_heads: 32
  linear_key_head_dim: 128
  linear_value_head_dim: 128
terms:
  # A letter for each layer, bars between pipeline chunks, and a slash before each MTP layer.
  is_hybrid: hybrid_layer_pattern != null
  chunked_letters: split(replace(hybrid_layer_pattern, '/', ','))[0]
  letters: replace(chunked_letters, '|', '')
  letter: letters[layer] if is_hybrid else ''
  depth: len(letters) if is_hybrid else num_layers

  # A frequency is a period or a list in Python, which may still be in its quotes.
  expert_marks: eval(eval(moe_layer_freq))
  window_marks: eval(eval(window_attn_skip_freq))
  linear_marks: eval(eval(linear_attention_freq))
  experts_here: >-
    0 if not num_experts else num_experts * (
    letter == 'E' if is_hybrid else expert_marks[layer] if len(expert_marks) > 1
    else layer % at(expert_marks, 0) == 0)
  has_window: >-
    window_size != null and (window_marks == null or (
    window_marks[layer] if len(window_marks) > 1 else (layer + 1) % window_marks != 0))
  is_linear: >-
    experimental_attention_variant in ['gdn', 'gated_delta_net'] and (
    linear_marks[layer] if len(linear_marks) > 1 else (layer + 1) % linear_marks != 0)
  is_sparse: experimental_attention_variant == 'dsa' or letter == 'D'
  is_latent: multi_latent_attention or letter in ['+', 'D']
  is_gated: swiglu or quick_geglu or glu_activation != null
  mlp_width: ffn_hidden_size ?? (hidden_size * 8 // 3 // 64 * 64 if swiglu else 4 * hidden_size)

  tokenizer_name: raw.tokenizer_model
  tokenizer_size: >-
    vocab_size ?? vocabulary.tokenizer_name ?? (
    32000 if tokenizer_type in ['Llama2Tokenizer', 'MixtralTokenizer']
    else 50257 if tokenizer_type == 'GPT2BPETokenizer' or tokenizer_type == null and has.merge_file
    else null)
shape:
  layers: depth
  hidden: hidden_size
  vocab: padded_vocab_size ?? tokenizer_size
  seq_len: max_position_embeddings ?? job.seq_len
  tied_embeddings: not untie_embeddings_and_output_weights
  positions: >-
    'rotary' if use_rotary_position_embeddings or multi_latent_attention
    or position_embedding_type in ['rope', 'yarn', 'mrope']
    else 'learned' if position_embedding_type == 'learned_absolute' and not no_position_embedding
    else 'none'
  rms_norm: lower(normalization) == 'rmsnorm'
  bias: add_bias_linear
  qkv_bias: true if add_qkv_bias else null
  dropout: hidden_dropout > 0 or attention_dropout > 0
  mixer: >-
    'mamba2' if letter == 'M' else 'gated_delta' if letter == 'G' or is_linear
    else 'kimi_delta' if letter == 'K' else 'none' if letter in ['-', 'E'] else 'attention'

  heads: num_attention_heads
  kv_heads: (num_query_groups ?? 1) if group_query_attention and not is_latent else null
  head_dim: qk_head_dim + qk_pos_emb_head_dim if is_latent else kv_channels
  v_head_dim: v_head_dim if is_latent else null
  rope_head_dim: qk_pos_emb_head_dim if is_latent else null
  q_lora_rank: q_lora_rank if is_latent else null
  kv_lora_rank: kv_lora_rank if is_latent else null
  rotary_fraction: rotary_percent
  qk_norm: "'shared' if qk_layernorm and not is_latent else null"
  sinks: softmax_type == 'learnable'
  gated_attention: attention_output_gate
  # The window is given as the tokens before and after the one that attends.
  sliding_window: split(replace(window_size, ['(', '[', ' '], ''))[0] + 1 if has_window else 0
  sparse_top_k: dsa_indexer_topk if is_sparse else 0
  index_dim: dsa_indexer_head_dim
  index_heads: >-
    dsa_indexer_n_heads if is_sparse and (dsa_indexer_topk_freq == null
    or max(layer + 1 - max(dsa_indexer_skip_topk_offset ?? 0, 1), 0) % dsa_indexer_topk_freq == 0)
    else 0

  mamba_heads: mamba_num_heads ?? 2 * hidden_size // mamba_head_dim
  mamba_head_dim: mamba_head_dim
  mamba_groups: mamba_num_groups
  mamba_state: mamba_state_dim
  linear_key_heads: linear_num_key_heads
  linear_value_heads: linear_num_value_heads
  linear_key_dim: linear_key_head_dim
  linear_value_dim: linear_value_head_dim
  linear_convolution: linear_conv_kernel_dim

  gated_mlp: is_gated
  ffn_hidden: 0 if is_hybrid and letter != '-' else mlp_width
  experts: experts_here
  top_k: moe_router_topk
  expert_ffn_hidden: moe_ffn_hidden_size ?? mlp_width
  shared_expert_ffn: moe_shared_expert_intermediate_size
  shared_expert_gate: moe_shared_expert_gate
  router_bias: add_bias_linear
  expert_latent: moe_latent_size
refusals:
  hybrid_attention_ratio:
    if: >-
      job.model == null and not is_hybrid
      and (is_hybrid_model or hybrid_attention_ratio or 'pretrain_mamba' in program)
    say: leaves the order of the layers to the code; add --hybrid-layer-pattern, or give the MODEL
  csa_compress_ratios:
    if: >-
      job.model == null and (csa_compress_ratios != null or enable_mhc_connections
      or 'C' in hybrid_layer_pattern or 'H' in hybrid_layer_pattern or 'W' in hybrid_layer_pattern)
    say: and hyper-connections are not read from flags; give the MODEL before --from
  heterogeneous_layers_config_path:
    if: job.model == null and raw.heterogeneous_layers_config_path != null
    say: is not read; give the model's config.json as the MODEL
  tokenizer_type:
    if: job.model == null and ('Bert' in raw.tokenizer_type or 'pretrain_bert' in program
      or 'pretrain_t5' in program)
    say: is an encoder's, whose shape is not read from flags; give the MODEL, such as bert-large
# Constants of the model.
harmless: ["rope_*", "use_rope_scaling", "no_rope_freq", "*zero_centered_gamma",
           "rotary_*", "*yarn*", "mscale*", "original_max_position_embeddings", "*_eps",
           "*epsilon", "*init_method*", "apply_layernorm_1p", "*qk_l2_norm", "squared_relu",
           "openai_gelu", "glu_linear_offset", "activation_func_clamp_value", "*_coeff",
           "*query_key_layer_scaling", "moe_router_[bdegnps]*", "moe_router_topk_scaling_factor",
           "moe_router_load_balancing_type", "*moe_apply_probs_on_input", "moe_token_drop_policy",
           "mtp_loss_scaling_factor", "make_vocab_size_divisible_by", "vocab_extra_ids", "spec"]
