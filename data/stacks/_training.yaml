# A training job of which only its launcher is known.
extends: _common
kind: training
terms:
  # Without a count, a hostfile has the nodes, and torchrun takes all the GPUs that it finds.
  on_a_node: >-
    null if has.launcher.hostfile and stated_nodes == null
    else (null if words.launcher.nproc_per_node in ['gpu', 'auto'] else launcher.nproc_per_node)
    ?? nproc_per_node ?? launcher.num_gpus ?? env.nproc_per_node ?? slurm.gpus_per_node
    ?? len(split(env.cuda_visible_devices))
keys:
  gpus: launcher.num_processes ?? (null if on_a_node == null else nodes * on_a_node)
  gpus_per_node: on_a_node if on_a_node != null and nodes > 1 else null
harmless: ["launcher.node_rank", "launcher.standalone", "launcher.m", "launcher.module", "*rdzv*",
           "lr*", "*learning_rate*", "*weight_decay*", "*warmup*"]
edits:
  ds_config.zero_optimization.stage: job.zero_stage
  ds_config.train_micro_batch_size_per_gpu: job.micro_batch
  ds_config.gradient_accumulation_steps: job.global_batch // (job.micro_batch * job.dp)
