# ms-swift 4.6.
extends: _hugging-face
rank: -10
when: >-
  'swift sft' in program or 'swift pt' in program or 'swift rlhf' in program
  or ((program == null or '.py' in program) and raw.model != null and not has.micro_batch_size
  and (has.tuner_type or has.train_type or has.rlhf_type or 'swift/cli/' in words.raw.arguments
  or (program == null and has.dataset and has.per_device_train_batch_size)))
ds_config: >-
  null if preset != null
  else deepspeed ?? launcher.deepspeed_config.deepspeed_config_file
defaults:
  per_device_train_batch_size: 1
  gradient_accumulation_steps: ceil(16 / (per_device_train_batch_size * job.gpus))
  gradient_checkpointing: true
  lora_rank: 8
  target_modules: "'all-linear'"
terms:
  # Without NPROC_PER_NODE, one process spreads the layers over the GPUs that it sees.
  is_alone: >-
    'swift ' in program and env.nproc_per_node == null and launcher.nproc_per_node == null
    and launcher.num_processes == null and env.nnodes == null
  processes: 1 if is_alone else started
  length: (packing_length if packing else null) ?? max_length
  method: rlhf_type ?? ('dpo' if ' rlhf' in program else 'pretrain' if ' pt' in program else 'sft')
  objective: "'pairs' if method in ['rm', 'orpo', 'simpo', 'cpo'] else method"
  stated_precision: >-
    'bf16' if bf16 else 'fp16' if fp16 or torch_dtype in ['float16', 'float32']
    else 'bf16' if torch_dtype != null else null
  loads_bf16: (torch_dtype ?? 'bfloat16') == 'bfloat16'
  # The configs that come with ms-swift.
  preset: >-
    deepspeed if words.deepspeed in ['zero0', 'zero1', 'zero2', 'zero3', 'zero2_offload',
    'zero3_offload'] else null
  preset_stage: >-
    int(preset[4]) if preset != null
    else null if ds_config != null else launcher.deepspeed_config.zero_stage
  preset_offload: >-
    'cpu' if 'offload' in preset else launcher.deepspeed_config.offload_optimizer_device
  preset_param_offload: >-
    'cpu' if 'offload' in preset else launcher.deepspeed_config.offload_param_device
  is_widened: uses_deepspeed or rank > 0 or uses_fsdp
  checkpoints: gradient_checkpointing or words.fsdp == 'fsdp2'
  attention: attn_impl
  packs: packing
  optimizer_name: "'muon' if 'muon' in words.optimizer else optim"
  tuner: tuner_type ?? train_type ?? sft_type ?? 'lora'
  rank: 0 if tuner == 'full' else lora_rank
  targets: target_regex ?? target_modules
  bits: quant_bits
keys:
  model: model
  precision: stated_precision
  tp: deepspeed_autotp_size
  cp: sequence_parallel_size
  cp_comm: "'a2a' if (job.cp ?? 1) > 1 else null"
  hpz_group: zero_hpz_partition_size
  grad_overlap: false if preset != null else null
  reduce_bucket: >-
    null if preset == null or job.zero_stage == 0
    else model_width * model_width if job.zero_stage == 3 else 200000000
  gather_bucket: 200000000 if preset != null and job.zero_stage in [1, 2] else null
  prefetch_bucket: >-
    int(0.9 * model_width * model_width) if preset != null and job.zero_stage == 3 else null
  persistence_threshold: 10 * model_width if preset != null and job.zero_stage == 3 else null
  frozen_layers: >-
    int(freeze_parameters_ratio * model_layers) if tuner == 'full' and freeze_parameters_ratio
    else null
  vision: null if not job.images else 'frozen' if freeze_vit ?? true else 'trained'
warnings:
  tuner_type:
    if: not tuner in ['lora', 'full']
    say: is priced as LoRA
  CUDA_VISIBLE_DEVICES:
    if: is_alone and (on_a_node ?? 1) > 1 and job.gpus == 1
    say: >-
      has several GPUs for one process, which take turns; that is priced as one GPU, though they
      share the memory
  max_length:
    if: job.seq_len == null
    say: is not stated, so the length of a sequence is a guess; give --seq-len
  quant_method:
    if: bits != null and (quant_method != 'bnb' or not bits in [4, 8])
    say: is priced as bitsandbytes' int8 or nf4
harmless: [system, model_author, model_type, "load_*", use_hf, loss_scale, loss_type, beta, strict,
           freeze_aligner, lazy_tokenize, truncation_strategy, padding_free, init_weights,
           "*thinking*", response_prefix, add_version, columns, "enable_*_loss", "*_weight",
           "lora_ga_*", "galore_*", simpo_gamma, num_labels, problem_type, adapters, ref_adapters,
           tuner_backend, loss_weights, new_special_tokens, launcher.mixed_precision]
edits:
  attn_implementation: null
  attn_impl: new_attention
  gradient_checkpointing: null if words.fsdp == 'fsdp2' else new_checkpoints
  deepspeed: >-
    null if preset == null or 'offload' in preset and job.zero_stage < 2
    else ['zero0', 'zero1', 'zero2', 'zero3'][job.zero_stage]
    + ('_offload' if 'offload' in preset else '')
  sequence_parallel_size: job.cp
  deepspeed_autotp_size: job.tp if preset != null else null
