# torchtitan up to 0.2: a TOML file, and flags that override it.
extends: _torchtitan
when: >-
  has.model.flavor and not has.recipe.trainer or has.job.config_file
  or 'run_train.sh' in program and has.env.config_file
defaults:
  activation_checkpoint.mode: "'selective'"
  selective_ac_option: 2
terms:
  policy: lower(activation_checkpoint.mode)
  # selective_ac_option is 'op', or else counts layers.
  by_layer: policy == 'selective' and selective_ac_option != 'op'
  in_release_0_1: has.training.compile
keys:
  year: 2024 if has.training.tensor_parallel_degree else 2025 if in_release_0_1 else null
  recompute: >-
    'none' if policy == 'none'
    else 'full' if 'full' in policy or by_layer and selective_ac_option == 1 else 'selective'
  selective_kind: null if job.recompute != 'selective' else 'layer' if by_layer else 'per_op'
refusals:
  model.flavor:
    if: job.model == null
    say: does not tell which model it is; give the MODEL before --from
warnings:
  selective_ac_option:
    if: by_layer and selective_ac_option > 2
    say: is priced as 2, which recomputes every second layer
  activation_checkpoint.mode:
    if: "'budget' in policy"
    say: leaves the choice to the compiler, and is priced as selective by op
edits:
  training.local_batch_size: >-
    null if in_tokens or has.training.batch_size
    else job.micro_batch if job.pp == 1 else job.global_batch // job.dp
  training.global_batch_size: >-
    job.global_batch if (accumulates or stated_batch > 0) and not in_tokens else -1
  parallelism.tensor_parallel_degree: job.tp
  parallelism.enable_async_tensor_parallel: job.tp_overlap == 1 and job.compile == 1
  parallelism.context_parallel_degree: job.cp
  parallelism.expert_parallel_degree: job.ep
  parallelism.expert_parallel_comm_backend: "'deepep' if job.deepep else 'standard'"
  # Stages that are spelt out would have to be written anew.
  parallelism.pipeline_parallel_degree: job.pp if stages == null else null
  parallelism.pipeline_parallel_microbatch_size: job.micro_batch if job.pp > 1 else 1
  parallelism.pipeline_parallel_schedule: >-
    'InterleavedZeroBubble' if job.schedule == 'zero_bubble'
    else 'Interleaved1F1B' if (job.virtual_stages ?? 1) > 1 else '1F1B' if job.pp > 1 else null
  parallelism.data_parallel_replicate_degree: job.dp * job.cp // job.shard_group
  parallelism.data_parallel_shard_degree: >-
    job.shard_group // job.cp if data_parallel_shard_degree > 0 else -1
  parallelism.fsdp_reshard_after_forward: "'never' if job.zero_stage == 2 else 'default'"
  activation_checkpoint.mode: job.recompute
  activation_checkpoint.selective_ac_option: >-
    selective_ac_option if job.recompute != 'selective'
    else 'op' if job.selective_kind == 'per_op' else 2
  training.compile: job.compile == 1 and in_release_0_1
  compile.enable: job.compile == 1 and not in_release_0_1
  compile.components: >-
    ['model', 'loss'] if job.compile and not 'model' in compile.components else compile.components
