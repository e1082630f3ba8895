# What holds for every family. docs/families.md describes these files.
terms:
  architecture: architectures[0]
traits:
  layers: num_hidden_layers
  hidden: hidden_size
  heads: num_attention_heads
  ffn_hidden: intermediate_size
  vocab: vocab_size
  context_length: max_position_embeddings
  tied_embeddings: tie_word_embeddings
  bidirectional: not (is_causal ?? true)
  kind: "'sliding_attention' if trait.sliding_layer and trait.sliding_window else 'full_attention'"
  spelt_out_gelu: (activation_function ?? hidden_act) == 'gelu_new'
  relu: (activation_function ?? hidden_act) == 'relu'
  activation: hidden_act ?? activation_function ?? hidden_activation
  activation_limit: swiglu_limit
  norm_epsilon: >-
    rms_norm_eps ?? layer_norm_epsilon ?? layer_norm_eps ?? norm_eps ?? norm_epsilon
    ?? layernorm_epsilon
  rotary_base: >-
    rope_parameters.full_attention.rope_theta ?? rope_parameters.rope_theta ?? rope_theta
    ?? rotary_emb_base
  rotary_scaling: rope_scaling or rope_parameters.full_attention or rope_parameters
  normalised_top_k: norm_topk_prob ?? true
  router_scale: routed_scaling_factor
  router_groups: n_group
  router_top_groups: topk_group
  aux_loss: router_aux_loss_coef ?? aux_loss_alpha
  aux_loss_per_sequence: seq_aux
kinds:
  full_attention: {sliding_window: null}
  sliding_attention: {needs: sliding_window}
  chunked_attention: {needs: sliding_window}
  decoder: {cross_attention: true, sliding_window: null}
quirks:
  soft-capped logits: attn_logit_softcapping or final_logit_softcapping
  clipped queries, keys and values: clip_qkv
  constant multipliers: >-
    embedding_multiplier or residual_multiplier or attention_multiplier or logits_scaling
    or logit_scale or scale_emb or scale_embedding
defaults: {}
refusals:
  add_cross_attention: {say: is not supported in a model without an encoder}
  per_layer_config: {say: is not supported}
  pruned_heads: {say: is not supported}
warnings:
  architectures:
    if: >-
      architecture != null and not ('CausalLM' in architecture or 'LMHeadModel' in architecture
      or 'ConditionalGeneration' in architecture)
    say: names no language model, but the model is counted as one, with its whole head
  quantization_config:
    if: outer.quantization_config or quantization_config
    say: is left out; the precision is that of the run, not of the checkpoint
  num_nextn_predict_layers: &prediction
    say: names a multi-token-prediction head, which is left out
  num_mtp_layers: *prediction
  num_mtp_modules: *prediction
  mtp_num_hidden_layers: *prediction
# Traits whose keys get a warning if they take the family's default.
sizes: [layers, decoder_layers, hidden, heads, kv_heads, head_dim, ffn_hidden, vocab, experts, top_k,
        expert_ffn_hidden, shared_expert_ffn, kv_lora_rank, q_lora_rank]
# Keys that get a warning in a family that does not read them.
watched: [head_dim, num_key_value_heads, kv_lora_rank, sliding_window, layer_types, attention_bias,
          mlp_bias, num_experts, num_local_experts, n_routed_experts]
