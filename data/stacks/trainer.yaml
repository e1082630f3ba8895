# A script of the user's own around Hugging Face's Trainer.
extends: _hugging-face
rank: 50
when: >-
  has.per_device_train_batch_size or (has.model_name_or_path and has.output_dir and
  (has.do_train or has.learning_rate) and not has.deepspeed_config)
terms:
  # Blocks are cut from joined texts.
  objective: "'pretrain' if length == null or has.block_size else 'sft'"
warnings:
  its script:
    if: "('dpo' in program or 'grpo' in program or 'ppo' in program) and job.task == objective"
    say: is priced as plain training, whatever its name suggests; see --task
  dtype:
    if: has.model_name_or_path and loaded_as == null and not is_widened and not job.master_dtype
    say: >-
      is not stated, so the weights are priced in fp32; if the script loads them in 16 bits, as
      transformers 5 does unless told, add --set master_dtype=bf16
  max_length:
    if: job.seq_len == null
    say: is not stated, so the length of a sequence is a guess; give --seq-len
edits:
  # It is no flag of the Trainer's, so the script may lack it.
  attn_implementation: new_attention if has.attn_implementation else null
