# Primus's experiments on Megatron-LM. The presets that they name are not read.
extends: megatron
when: has.modules.pre_trainer or has.modules.post_trainer
rank: 5
by_last_name: true
new_settings_under: modules.pre_trainer.overrides
# Those of its pre_trainer.yaml.
defaults:
  bf16: true
  seq_length: 1024
  micro_batch_size: 2
  global_batch_size: 16
  sequence_parallel: true
  use_distributed_optimizer: true
  data_parallel_sharding_strategy: "'no_shard'"
  moe_enable_deepep: enable_primus_turbo and use_turbo_deepep
terms:
  depth: null
keys:
  model: replace(replace(model, '.yaml', ''), '_', '-')
  lora_rank: lora.dim if lora.enabled else null
refusals:
  framework:
    if: framework != 'megatron'
    say: is not megatron, the only one of Primus's that is read; give the job as flags
  train_iters: null
warnings:
  model:
    if: >-
      has.num_layers or has.hidden_size or has.num_experts or has.moe_layer_freq
      or multi_latent_attention == false
    say: is priced without the overrides to its shape; give a shape file as the MODEL
edits:
  no_check_for_nan_in_loss_and_grad: null
  check_for_nan_in_loss_and_grad: job.cuda_graphs != 'full_iteration'
harmless: [work_group, user_name, exp_name, workspace, config, "*_sink_level", "disable_*",
           auto_continue_train, turbo_deepep_num_cu, stage, "sft_*", "*.lora.*", "*mlflow*"]
