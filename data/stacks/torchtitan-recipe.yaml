# torchtitan from 0.3: a Python function that returns the config, of which the literals are read.
extends: _torchtitan
when: has.recipe.trainer or 'torchtitan.train' in program or 'run_train.sh' in program
rank: 1
phrases:
  - "Trainer.Config({recipe.trainer}"
  - "from torchtitan.models.{model.name} import build_model_config"
  - "from torchtitan.models.{model.name} import model_registry"
  - "build_model_config(\"{model.flavor}\""
  - "build_model_config(\n        \"{model.flavor}\""
  - "model_registry(\"{model.flavor}\""
  - "model_registry(\n        \"{model.flavor}\""
  - "for n in [{recipe.chunks}]]"
  - "local_compile_regions = []{recipe.uncompiled}"
  - "AsyncTensorParallelTransform({recipe.async_tp}"
  - "ChunkedLossWrapper.Config({recipe.chunked_loss}"
  - "Float8LinearConverter.Config({recipe.fp8}"
  - "MXFP8LinearConverter.Config({recipe.mxfp8}"
defaults:
  enable_async_tensor_parallel: has.recipe.async_tp
terms:
  in_release_0_3: has.model_spec
  policy: >-
    (activation_remat ?? activation_checkpoint ?? 'None')
    if has.activation_remat or has.activation_checkpoint
    else 'Selective' if in_release_0_3 else 'Default'
  stages: len(split(recipe.chunks))
  local_batch: >-
    num_tokens_per_microbatch_per_dp_rank / job.seq_len * (num_pp_microbatches if job.pp > 1 else 1)
    if in_tokens else local_batch_size ?? 8
  in_fp8: has.recipe.fp8
  in_mxfp8: has.recipe.mxfp8
  is_pure: dtype == 'bfloat16'
  is_literal: len(max_context_length ?? seq_len ?? 1) == 1
keys:
  seq_len: max_context_length ?? seq_len ?? 2048
  steps: steps if job.tokens == null else null
  recompute: "'none' if policy == 'None' else 'full' if 'Full' in policy else 'selective'"
  # The default policy of 0.4 recomputes no GEMM of a dense layer.
  selective_kind: "'activations' if job.recompute == 'selective' and 'Default' in policy else null"
  compile: compiles if in_release_0_3 else not has.recipe.uncompiled
  fused_loss: has.recipe.chunked_loss
  deepep: "'DeepEP' in dispatcher or moe_comm_backend == 'deepep' if job.ep > 1 else null"
  mtp_layers: num_mtp_layers
refusals:
  config:
    if: not has.recipe.trainer
    say: names a recipe that is not here; give its file in another --from, or give the run's log
  recipe:
    if: not is_literal or len(num_tokens_per_microbatch_per_dp_rank ?? 1) > 1
    say: computes its sizes, and Python is not run; give the run's log in its place
# The recipe's own variables, and constants of the model.
harmless: ["recipe.*", model, parallelism, training, loss, loss_fn, cross_entropy, adam, "optim*",
           pattern, spec, layers, stages, "*_model_part", global_vocab_size, attn_backend,
           save_regions, theta, "scaling*", "*_freq_factor", "original_*", rope_factor, "beta_*",
           truncate, mscale, score_func, "route_*", "num_*_groups", "*coeff", seq_len,
           num_max_tokens_per_rank, disable_inplace_wgrad_accum, model_compile_enabled,
           "attention.*", inner_attention_map]
edits:
  num_tokens_per_microbatch_per_dp_rank: job.micro_batch * job.seq_len if in_tokens else null
  num_tokens_per_train_step: job.global_batch * job.seq_len if stated_batch > 0 else null
  tensor_parallel_degree: job.tp
  enable_sequence_parallel: job.tp == 1 or job.sequence_parallel == 1
  # Turning it on takes a transform of the model too.
  context_parallel_degree: job.cp if context_parallel_degree > 1 else null
  expert_parallel_degree: job.ep
  pipeline_parallel_degree: job.pp if stages == null else null
  num_pp_microbatches: job.global_batch // (job.micro_batch * job.dp) if job.pp > 1 else 1
  pipeline_parallel_schedule: >-
    'InterleavedZeroBubble' if job.schedule == 'zero_bubble'
    else 'Interleaved1F1B' if (job.virtual_stages ?? 1) > 1 else '1F1B'
  data_parallel_replicate_degree: job.dp * job.cp // job.shard_group
  data_parallel_shard_degree: job.shard_group // job.cp if data_parallel_shard_degree > 0 else -1
  activation_remat: >-
    null if in_release_0_3 else 'None' if job.recompute == 'none'
    else 'FullActivationRematConfig()' if job.recompute == 'full'
    else 'ActivationRematConfig(save_regions=["attention.*"])'
