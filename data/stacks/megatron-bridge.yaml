# Megatron-Bridge: the run_config.yaml that a run saves, or overrides to a recipe.
extends: megatron
when: >-
  (has.train.global_batch_size or has.train.micro_batch_size or has.train.train_iters)
  and (has.model or has.ddp or has.checkpoint or has.recipe)
rank: 17
by_last_name: true
new_settings_under: model
defaults:
  # What its recipes have in common.
  bf16: not 'fp16' in mixed_precision
  fp16: "'fp16' in mixed_precision"
  use_distributed_optimizer: true
  overlap_grad_reduce: true
  overlap_param_gather: true
  cross_entropy_loss_fusion: true
  # Megatron's names, from its own.
  seq_length: sequence_length
  attention_backend: >-
    ['flash', 'fused', 'unfused', 'local', 'auto'][(attention_backend._args_[0] ?? 5) - 1]
  main_grads_dtype: main_grads_dtype._target_
  exp_avg_dtype: exp_avg_dtype._target_
  grad_reduce_in_bf16: (mixed_precision.grad_reduce_in_fp32 ?? grad_reduce_in_fp32) == false
  accumulate_allreduce_grads_in_fp32: grad_reduce_in_fp32 ?? true
  fp8: "'hybrid' if 'fp8' in mixed_precision else null"
  fp4: "'e2m1' if 'fp4' in mixed_precision else null"
  fp8_recipe: >-
    'mxfp8' if 'mxfp8' in mixed_precision else 'blockwise' if 'subchannel' in mixed_precision
    else 'delayed' if 'delayed' in mixed_precision else 'tensorwise'
  untie_embeddings_and_output_weights: share_embeddings_and_output_weights == false
  group_query_attention: num_query_groups != null
  num_experts: num_moe_experts
  decoder_first_pipeline_num_layers: num_layers_in_first_pipeline_stage
  decoder_last_pipeline_num_layers: num_layers_in_last_pipeline_stage
terms:
  old_release: null
  is_gated: gated_linear_unit
  spells_model_out: model.num_layers != null and model.hidden_size != null
  depth: model.num_layers if spells_model_out else null
keys:
  model: null if spells_model_out else hf_model_id ?? hf_path
  # The section comm_overlap overrides the others.
  tp_overlap: >-
    (comm_overlap.tp_comm_overlap ?? tp_comm_overlap ?? false)
    if job.tp > 1 and job.sequence_parallel else null
  grad_overlap: job.zero_stage > 1 or (comm_overlap.overlap_grad_reduce ?? overlap_grad_reduce)
  lora_rank: peft.dim
  lora_targets: >-
    null if not job.lora_rank else 'all' if target_modules == null or 'linear_fc1' in target_modules
    else 'attention' if 'linear_proj' in target_modules else 'qv'
refusals:
  train_iters: null
warnings:
  model:
    if: not spells_model_out
    say: is its recipe's, whose other settings are not read; give a run's saved run_config.yaml
edits:
  num_virtual_stages_per_pipeline_rank: null
  virtual_pipeline_model_parallel_size: >-
    virtual_pipeline_model_parallel_size if not may_restage
    else job.virtual_stages if is_pipelined and job.virtual_stages > 1 else null
  # These stand in other sections than the model's.
  micro_batch_size: null
  train.micro_batch_size: job.micro_batch
  tp_comm_overlap: null
  comm_overlap.tp_comm_overlap: job.tp > 1 and job.sequence_parallel == 1 and job.tp_overlap == 1
  overlap_grad_reduce: null
  ddp.overlap_grad_reduce: job.grad_overlap == 1
  overlap_param_gather: null
  ddp.overlap_param_gather: job.grad_overlap == 1 and job.zero_stage > 0
  use_distributed_optimizer: null
  ddp.use_distributed_optimizer: job.zero_stage > 0
  optimizer.use_distributed_optimizer: job.zero_stage > 0
  use_megatron_fsdp: null
  ddp.use_megatron_fsdp: job.zero_stage > 1
  dist.use_megatron_fsdp: job.zero_stage > 1
  data_parallel_sharding_strategy: null
  ddp.data_parallel_sharding_strategy: fsdp_strategy
  num_distributed_optimizer_instances: null
  ddp.num_distributed_optimizer_instances: optimizer_instances
  ckpt_format: null
  checkpoint.ckpt_format: "'fsdp_dtensor' if job.zero_stage > 1 else null"
  te_rng_tracker: null
  use_te_rng_tracker: job.cuda_graphs != 'none'
  no_check_for_nan_in_loss_and_grad: null
  rerun_state_machine.check_for_nan_in_loss: job.cuda_graphs != 'full_iteration'
harmless: ["*_target_", "*_call_", "*_args_", recipe, config_file, "checkpoint.*", "logger.*",
           "scheduler.*", "dataset.*", "data.*", "tokenizer.*", "validation.*", "profiling.*",
           "rng.*", "rerun_state_machine.*", "ft.*", "straggler.*", "peft.*", "*_fusion",
           # A saved config has every default, and these are seldom anything else.
           "*.generation_config.*", "*_freq_factor", "scale_factor", "old_context_len",
           "tp_comm_*", "*p2p*", "*bucket*",
           "align_*", "average_in_*", "barrier_*", "*scatter*", "deallocate_*", "parallel_output",
           "cuda_graph_*", "cpu_offloading_*", "fp?_wgrad", "fp4_recipe", "*_in_bf16", "*_rank",
           "*_num_sms", "mlp_chunks_for_prefill", "microbatch_group_*", "use_mamba_mem_eff_path",
           "preserve_fp32_weights", "outer_dp_*", "pin_cpu_*", "sgd_*", "muon_*", "wgrad_*"]
