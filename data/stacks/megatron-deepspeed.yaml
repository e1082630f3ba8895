# Megatron-DeepSpeed: a Megatron-LM of 2023 in DeepSpeed's engine.
extends: _megatron
when: >-
  has.hidden_size and has.num_attention_heads and (has.micro_batch_size or has.batch_size)
  and (raw.deepspeed == true or has.num_key_value_heads or has.use_flash_attn_v2)
rank: 19
hyphens: true
ds_config: raw.deepspeed_config
may_lack_ds_config: true  # Its scripts often make it with sed, and the flags say most of it.
defaults:
  tensor_model_parallel_size: model_parallel_size ?? 1
  micro_batch_size: batch_size
  transformer_impl: "'local'"
  use_flash_attn: >-
    use_flash_attn_v1 or use_flash_attn_v2 or use_flash_attn_triton or use_flash_attn_builder
  group_query_attention: num_key_value_heads != null
  num_query_groups: num_key_value_heads
  moe_router_topk: topk ?? 1
  expert_interval: 2
  expert_model_parallel_size: moe_expert_parallel_size ?? 1
  context_parallel_size: ds_sequence_parallel_size ?? 1
  moe_token_dropping: not disable_moe_token_dropping
terms:
  # One count, or one for each layer that has experts. A count of 1 is a plain MLP.
  counts: eval(num_experts) ?? 1
  count_here: at(counts, layer // expert_interval if len(counts) > 1 else 0)
  experts_here: count_here if (layer + 1) % expert_interval == 0 and count_here > 1 else 0
  has_experts: at(counts, -1) > 1
  may_restage: job.pp == 1 or depth % job.pp == 0
shape:
  router_bias: null
keys:
  framework: "'deepspeed' if deepspeed else 'megatron'"
  model_code: "'megatron' if deepspeed else null"
  year: null if deepspeed else 2023
  # Training ends at whichever limit comes first.
  steps: >-
    null if job.tokens != null else length_in_steps if train_tokens == null
    else min(length_in_steps ?? train_tokens, ceil(train_tokens / job.global_batch / job.seq_len))
  zero_stage: >-
    null if ds_config != null else zero_stage ?? 0 if deepspeed
    else 1 if use_distributed_optimizer else 0
  offload_optimizer: "'cpu' if cpu_optimizer and ds_config == null else null"
  offload_activations: true if checkpoint_in_cpu else null
  schedule: "'zero_bubble' if enable_zbh1_pipeline else null"
  flash_attention: not is_unfused
  cp_comm: "'a2a' if job.cp > 1 else null"
  ep: expert_model_parallel_size if has_experts else 1
  expert_tp: (job.tp if enable_expert_tensor_parallelism else 1) if has_experts else null
  capacity_factor: (moe_train_capacity_factor ?? 1) if has_experts and moe_token_dropping else null
  grad_dtype: null
  grad_overlap: null
  tp_overlap: null
  dispatcher: null
  fused_loss: null
warnings:
  zero_stage:
    if: deepspeed and ds_config == null and zero_stage == null and job.zero_stage == 0
    say: is taken as 0; give --zero-stage if the ds_config has another
  kd: {say: "is not priced: the teacher's forward pass and weights are left out"}
  mos: {say: "is not priced: the teacher's forward pass and weights are left out"}
  mlp_type: {if: mlp_type == 'residual', say: "residual is not priced: it adds an MLP to experts"}
  random_ltd: {say: is not priced; every layer sees every token}
  ds_sequence_parallel_fpdt: {say: is not priced; attention and the MLP run on whole sequences}
  partition_activations: {say: is not priced}
edits:
  zero_stage: job.zero_stage
  no_pipeline_parallel: job.pp == 1
  enable_zbh1_pipeline: is_pipelined and job.schedule == 'zero_bubble'
  ds_sequence_parallel_size: job.cp
  moe_expert_parallel_size: job.ep
  enable_expert_tensor_parallelism: has_experts and job.expert_tp > 1
  use_flash_attn_v2: job.flash_attention == 1
  deepspeed_activation_checkpointing: deepspeed_activation_checkpointing and job.recompute == 'full'
  checkpoint_activations: checkpoint_activations and job.recompute == 'full'
  recompute_activations: recompute_activations and is_selective
  recompute_granularity: null if job.recompute == 'none' else job.recompute
  recompute_method: "'uniform' if job.recompute == 'full' else null"
harmless: [deepspeed, no_pipeline_parallel, deepspeed_activation_checkpointing, data_impl,
           create_moe_param_group, moe_eval_capacity_factor, moe_min_capacity, "*_teacher", "kd_*",
           no_gradient_accumulation_fusion, no_async_tensor_model_parallel_allreduce,
           reset_iteration, universal_checkpoint, repeated_dataloader]
