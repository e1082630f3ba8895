# A training loop of the user's own on DeepSpeed's engine, whose ds_config says nearly all.
extends: _training
rank: 90
when: has.deepspeed_config or '.json' in words.raw.deepspeed
ds_config: deepspeed_config ?? deepspeed
keys:
  # --include is like one:0,1@two:0,1.
  gpus: >-
    len(split(replace(launcher.include, '@', ','))) if ':' in launcher.include
    else launcher.num_processes ?? (null if on_a_node == null else nodes * on_a_node)
  model: model_name_or_path
  framework: "'deepspeed'"
  model_code: "'transformers' if has.model_name_or_path else null"
  seq_len: max_seq_len ?? max_seq_length ?? max_length ?? seq_len ?? seq_length
  recompute: "'full' if gradient_checkpointing else null"
warnings:
  max_seq_len:
    if: job.seq_len == null
    say: is not stated, so the length of a sequence is a guess; give --seq-len
harmless: ["*_dir", "data*", "*epochs", local_rank, launcher.hostfile]
edits:
  ds_config.zero_optimization.overlap_comm: job.grad_overlap == 1
