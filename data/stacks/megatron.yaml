# Megatron-LM's flags, and the arguments in its log.
extends: _megatron
when: >-
  has.tensor_model_parallel_size or has.hidden_size and has.num_attention_heads
  and has.micro_batch_size
rank: 20
hyphens: true
terms:
  stays_in_fsdp2: use_torch_fsdp2 and job.zero_stage == 3
  fsdp_strategy: "[null, null, 'optim_grads', 'optim_grads_params'][job.zero_stage]"
  optimizer_instances: job.dp * job.cp // job.shard_group if job.zero_stage else 1
edits:
  tp_comm_overlap: job.tp > 1 and job.sequence_parallel == 1 and job.tp_overlap == 1
  num_virtual_stages_per_pipeline_rank: >-
    num_virtual_stages_per_pipeline_rank
    if not may_restage or num_layers_per_virtual_pipeline_stage != null
    else job.virtual_stages if is_pipelined and job.virtual_stages > 1 else null
  num_layers_per_virtual_pipeline_stage: >-
    num_layers_per_virtual_pipeline_stage
    if not may_restage or num_layers_per_virtual_pipeline_stage == null
    else (depth + 2 * job.embedding_as_layer) // (job.pp * job.virtual_stages)
    if is_pipelined and job.virtual_stages > 1 else null
  account_for_embedding_in_pipeline_split: &ends >-
    is_pipelined and job.embedding_as_layer == 1 if may_restage
    else account_for_embedding_in_pipeline_split ?? false
  account_for_loss_in_pipeline_split: *ends
  context_parallel_size: job.cp
  cp_comm_type: job.cp_comm if job.cp > 1 and job.cp_comm != 'p2p' else null
  use_torch_fsdp2: stays_in_fsdp2
  use_distributed_optimizer: job.zero_stage > 0 and not stays_in_fsdp2
  use_megatron_fsdp: job.zero_stage > 1 and not stays_in_fsdp2
  data_parallel_sharding_strategy: fsdp_strategy
  ckpt_format: "'fsdp_dtensor' if job.zero_stage > 1 else null"
  num_distributed_optimizer_instances: optimizer_instances
  overlap_grad_reduce: job.grad_overlap == 1
  overlap_param_gather: job.grad_overlap == 1 and job.zero_stage > 0
  expert_model_parallel_size: job.ep
  expert_tensor_parallel_size: >-
    null if not has_experts or job.expert_tp == job.tp and expert_tensor_parallel_size == null
    else job.expert_tp
  moe_token_dispatcher_type: "'flex' if job.ep > 1 and job.deepep else 'alltoall'"
  moe_flex_dispatcher_backend: "'hybridep' if job.dispatcher == 'hybridep' else null"
  moe_router_dtype: "'fp32' if job.ep > 1 and job.deepep else moe_router_dtype"
  overlap_moe_expert_parallel_comm: job.ep > 1 and job.a2a_overlap == 1
  recompute_activations: recompute_activations and is_selective
  checkpoint_activations: checkpoint_activations and job.recompute == 'full'
  activations_checkpoint_method: activations_checkpoint_method if job.recompute == 'full' else null
  recompute_granularity: null if job.recompute == 'none' else job.recompute
  recompute_method: >-
    ('block' if job.recompute_layers else 'uniform') if job.recompute == 'full' else null
  recompute_num_layers: max(job.recompute_layers, 1) if job.recompute == 'full' else null
  recompute_modules: >-
    null if not is_selective else recompute_modules if kind_of_modules == null
    else split(replace(activation_modules, ' ', ',')) if job.selective_kind == 'activations'
    else split(replace(mlp_modules, ' ', ',')) if job.selective_kind == 'mlp' else null
  # Delayed scaling cannot recompute a norm's output.
  fp8_recipe: >-
    'tensorwise' if uses_fp8 and fp8_recipe == 'delayed' and is_selective
    and job.selective_kind == 'activations' else fp8_recipe
  attention_backend: >-
    'unfused' if not job.flash_attention else 'fused' if job.attention_kernel == 'cudnn'
    else 'flash' if 'flash' in job.attention_kernel else 'auto'
  flash_attention_version: >-
    3 if job.attention_kernel == 'flash3' else 4 if job.attention_kernel == 'flash4' else null
  use_flash_attn: job.flash_attention == 1 if transformer_impl == 'local' else use_flash_attn
  cross_entropy_loss_fusion: job.fused_loss == 1
  cuda_graph_impl: >-
    'transformer_engine' if job.cuda_graphs == 'layers'
    else 'full_iteration' if job.cuda_graphs == 'full_iteration' else null
  te_rng_tracker: job.cuda_graphs != 'none'
  no_check_for_nan_in_loss_and_grad: >-
    job.cuda_graphs == 'full_iteration' or no_check_for_nan_in_loss_and_grad
