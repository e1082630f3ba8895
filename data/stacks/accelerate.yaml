# A training loop of the user's own, of which only Accelerate's config is known.
extends: _hugging-face
rank: 95
when: has.launcher.compute_environment or 'accelerate launch' in program
keys:
  task: null
  micro_batch: null
  global_batch: null
warnings:
  per_device_train_batch_size:
    if: job.micro_batch == null and ds_config == null
    say: >-
      is not stated, so the batch is a guess; name the job's own file in another --from, or give
      --micro-batch and --global-batch
edits:
  per_device_train_batch_size: null
  gradient_accumulation_steps: null
  gradient_checkpointing: null
  attn_implementation: null
  use_liger_kernel: null
  torch_compile: null
