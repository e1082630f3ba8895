# DeepSpeed's engine under Megatron-DeepSpeed's model.
attention: flash2
fused: [rms_norm, dropout]
joins_products: true
loss: {kept: 4, peak: 8, traffic: 52}
stage_split: heavy_front
scatters_pipeline_tensors: true
keeps_stage_outputs: true
keeps_autograd_gradients: true
# use_multi_rank_bucket_allreduce
reduces_whole: true
bucket: 5e8
bucket_buffers: 2
# As Megatron-LM's, and the gradients are flattened and widened first.
optimizer_traffic: 56
dropout: true
narrow_gradients: [fp16, bf16]

defaults:
  zero_stage: 1

launches:
  launcher: deepspeed
  zero_stages: [0, 1, 2, 3]
  pipeline_zero_stages: [0, 1]
  # MiCS needs a model built under MiCS_Init, which Megatron-DeepSpeed does not use.
  hybrid_zero_stages: []
  overlapped_zero_stages: [1, 2, 3]
  serial_zero_stages: [0, 1, 2, 3]
  selective_kinds: [attention]
  schedules: [1f1b, zero_bubble]
  cp_comms: [a2a]
  precisions: [fp32, fp16, bf16]
  sequence_parallel: [0, 1]
  expert_parallel: true
  features: [plain_attention, capacity_factor, narrow_gradients, free_expert_tp]

earlier:
  - until: 2023
    attention: flash1
  - until: 2022
    whole_waves: true
    waits_for_gpu: true
    defaults: {flash_attention: 0}
  - until: 2021
    # Collectives were neither coalesced nor prefetched on a stream of their own.
    gathers_per_tensor: true
    defaults: {grad_overlap: 0}
