# NeMo's Hydra configs for Megatron models, and its launcher's.
extends: _megatron
when: has.trainer.devices and (has.model.tensor_model_parallel_size or has.model.micro_batch_size)
rank: 18
by_last_name: true
new_settings_under: model
# Megatron's names, from NeMo's.
defaults:
  nnodes: trainer.num_nodes
  nproc_per_node: trainer.devices
  train_iters: trainer.max_steps if (trainer.max_steps ?? 0) > 0 else null
  seq_length: encoder_seq_length ?? train_ds.max_seq_length
  sft: has.train_ds
  bf16: "'bf16' in words.trainer.precision"
  fp16: words.trainer.precision in ['16', '16-mixed']
  tokenizer_type: raw.tokenizer.type
  tokenizer_model: raw.tokenizer.type
  fp8_param_gather: fp8 and fp8_params
  vocab_size: override_vocab_size
  add_bias_linear: bias ?? true
  add_qkv_bias: qkv_bias
  rotary_percent: rotary_percentage
  untie_embeddings_and_output_weights: share_embeddings_and_output_weights == false
  group_query_attention: num_query_groups != null
  num_experts: num_moe_experts
  transformer_impl: "'transformer_engine' if mcore_gpt or transformer_engine else 'local'"
  use_flash_attn: use_flash_attention
  tp_comm_overlap: ub_tp_comm_overlap
  use_distributed_optimizer: "'distributed' in optim.name"
  overlap_grad_reduce: optim.overlap_grad_sync ?? (optim.name == 'distributed_fused_adam')
  overlap_param_gather: optim.overlap_param_sync
  grad_reduce_in_bf16: (fsdp_grad_reduce_dtype if fsdp else optim.grad_sync_dtype) == 'bf16'
  use_megatron_fsdp: fsdp
  data_parallel_sharding_strategy: >-
    'optim_grads' if fsdp_sharding_strategy == 'grad' else 'optim_grads_params'
  optimizer: "'adam' if 'adam' in optim.name or use_distributed_optimizer else optim.name ?? 'adam'"
terms:
  is_visual: has.model.vision or has.model.mm_cfg or has.img_h or has.unet_config or has.unet
  old_release: null
  uses_fp8: fp8
  is_gated: gated_linear_unit or 'glu' in activation
  # Fine-tuning takes its model from a checkpoint.
  depth: null if has.train_ds else num_layers
keys:
  recompute: activations_checkpoint_granularity ?? 'none'
  lora_rank: lora_tuning.adapter_dim if peft_scheme == 'lora' else null
  lora_targets: >-
    null if not job.lora_rank else 'all' if 'all' in target_modules or 'mlp' in target_modules
    or 'mlp_fc1' in target_modules else 'attention' if 'attention' in target_modules
    or 'attention_dense' in target_modules else 'qv'
refusals:
  train_iters: null
  num_layers: {if: job.model == null and depth == null and not is_visual}
  model.encoder:
    if: job.model == null and (has.model.encoder or has.bert_binary_head)
    say: is an encoder's, whose shape is not read; give the MODEL, such as t5-base
  model.vision:
    if: is_visual
    say: or its like makes this no language model; give the job as flags
warnings:
  megatron_amp_o2:
    if: megatron_amp_o2 == false and job.precision != 'fp32'
    say: is off, so weights stay in fp32 under autocast, but they are priced in 16 bits
  peft_scheme:
    if: not peft_scheme in [null, 'none', 'lora']
    say: is not priced; all the weights are taken to be trained
  fsdp_sharding_strategy:
    if: fsdp and fsdp_sharding_strategy == 'hybrid'
    say: is priced as sharding over all replicas; give --set shard_group=N
edits:
  virtual_pipeline_model_parallel_size: >-
    virtual_pipeline_model_parallel_size if not may_restage
    else job.virtual_stages if is_pipelined and job.virtual_stages > 1 else null
  context_parallel_size: job.cp
  expert_model_parallel_size: job.ep
  ub_tp_comm_overlap: job.tp > 1 and job.sequence_parallel == 1 and job.tp_overlap == 1
  fsdp: job.zero_stage == 3
  model.optim.name: "'mcore_distributed_optim' if job.zero_stage == 1 else 'fused_adam'"
  model.optim.overlap_grad_sync: job.zero_stage == 1 and job.grad_overlap == 1
  model.optim.overlap_param_sync: job.zero_stage == 1 and job.grad_overlap == 1
  activations_checkpoint_granularity: >-
    'full' if job.recompute == 'full'
    else 'selective' if is_selective and job.selective_kind == 'attention' else null
  activations_checkpoint_method: >-
    ('block' if job.recompute_layers else 'uniform') if job.recompute == 'full' else null
  activations_checkpoint_num_layers: >-
    max(job.recompute_layers, 1) if job.recompute == 'full' else null
  cross_entropy_loss_fusion: job.fused_loss == 1
  use_flash_attention: job.flash_attention == 1
harmless: [name, defaults, "hydra.*", "run.*", "exp_manager.*", "trainer.*", "model.data.*",
           "model.tokenizer.*", "model.nsys_profile.*", "model.optim.sched.*", betas, precision,
           "model.peft.*", "native_amp_*", "*_process", "*_fusion", persist_layer_norm, gc_interval,
           "contiguous_*", "*bucket*", grad_allreduce_chunk_size_mb, normalize_attention_scores,
           use_scaled_init_method, ffn_dropout, attention_type, transformer_block_type, reduce_amax,
           "*p2p_comm", fp8_wgrad, answer_only_loss, "scale_positional_embedding", "resume_*",
           "*ub_tp_comm_overlap_cfg*", "config_*", "s3_*", restore_from_path, fp8_hybrid, fp8_e4m3]
