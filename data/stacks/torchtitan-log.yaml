# What torchtitan prints as it starts. The phrases give the settings under their TOML names.
extends: torchtitan
when: has.logged.year and has.training.steps
rank: -1
phrases:
  - "[titan] {logged.year}-"
  - "Model {model.name} {model.flavor} "
  - "parallelism: pp={parallelism.pipeline_parallel_degree},
     dp_replicate={parallelism.data_parallel_replicate_degree},
     dp_shard={parallelism.data_parallel_shard_degree}, cp={parallelism.context_parallel_degree},
     tp={parallelism.tensor_parallel_degree},"
  - ", ep={parallelism.expert_parallel_degree}"
  - ", ep={parallelism.expert_parallel_degree}, etp={parallelism.expert_tensor_parallel_degree}"
  - "device mesh with [{logged.axes}], {logged.sizes}"
  - "pipeline schedule {parallelism.pipeline_parallel_schedule} with {logged.micro_batches}
     microbatches and {logged.stages} stages"
  - "local batch size {training.local_batch_size}, global batch size {training.global_batch_size},"
  - "sequence length {training.seq_len}, total steps {training.steps} "
  - "initialized with {logged.local_tokens} tokens per DP rank, {logged.step_tokens} tokens"
  - "context length {training.seq_len}, total steps {training.steps} "
  - "Applied {activation_checkpoint.mode} activation checkpointing"
  - "Applied {activation_checkpoint.mode} to {logged.blocks} transformer blocks"
  - "Compiling each {logged.compiled}"
  - "Async T{logged.async_tp}"
  - "Swapped to Float8{logged.fp8}"
  - "Float8 training active with recipe {float8.recipe_name}"
  - "to MXFP8Linear{logged.mxfp8}"
  - "Applied CPU Offloading{logged.offload}"
# It has a line for each of these when it is on.
defaults:
  activation_checkpoint.mode: "'none'"
  selective_ac_option: "'op'"
  compile.enable: has.logged.compiled or has.logged.local_tokens
  enable_async_tensor_parallel: has.logged.async_tp
  enable_cpu_offload: has.logged.offload
  pipeline_parallel_microbatch_size: local_batch / (logged.micro_batches ?? local_batch)
  # Until 0.2 it listed the axes that are above 1, in this order.
  pipeline_parallel_degree: sizes[0] if 'pp' in logged.axes else 1
  data_parallel_replicate_degree: sizes[int('pp' in logged.axes)] if is_hybrid else 1
  data_parallel_shard_degree: >-
    sizes[('pp' in logged.axes) + is_hybrid] if 'dp_shard' in logged.axes else 1
  context_parallel_degree: sizes[-1 - ('tp' in logged.axes)] if 'cp' in logged.axes else 1
  tensor_parallel_degree: sizes[-1] if 'tp' in logged.axes else 1
terms:
  sizes: eval(logged.sizes)
  is_hybrid: "'dp_replicate' in logged.axes"
  stages: logged.stages
  local_batch: training.local_batch_size ?? logged.local_tokens / job.seq_len
  stated_batch: training.global_batch_size ?? logged.step_tokens / job.seq_len
  in_fp8: has.logged.fp8
  in_mxfp8: has.logged.mxfp8 or 'mxfp8' in float8.recipe_name
  # From 0.4 it prints the model's class, and no flavour.
  flavour: null if '.' in model.name else lower(model.flavor)
keys:
  year: logged.year if logged.year < 2026 else null
  # The default policy of 0.4 recomputes no GEMM of a dense layer.
  selective_kind: >-
    null if job.recompute != 'selective' else 'activations' if 'default' in policy
    else 'layer' if by_layer else 'per_op'
  fused_loss: logged.year >= 2026
refusals:
  mesh:
    if: "'_ep' in logged.axes"
    say: mixes the experts' axes with the others; give the run's TOML file in the log's place
warnings:
  loss:
    if: logged.year >= 2026
    say: is not in the log, and is taken as chunked, as in recipes since 0.3; or --set fused_loss=0
