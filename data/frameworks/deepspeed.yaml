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
follows_buckets: true
bucket: 5e8
bucket_buffers: 2
# As Megatron-LM's, and the gradients are flattened and widened first.
optimizer_traffic: 56
dropout: true
narrow_gradients: [fp16, bf16]

defaults:
  zero_stage: 1
  cp_comm: a2a

launches:
  launcher: deepspeed
  # Later releases lack deepspeed.compression.compress, which it imports.
  release: Megatron-DeepSpeed 4efb479 with deepspeed 0.19.6, the last release that it imports with
  zero_stages: [0, 1, 2, 3]
  pipeline_zero_stages: [0, 1]
  hybrid_zero_stages: [3]
  # MiCS needs a model built under MiCS_Init, which neither kind of model code uses.
  hybrid_needs_code: true
  overlapped_zero_stages: [1, 2, 3]
  serial_zero_stages: [0, 1, 2, 3]
  selective_kinds: [attention]
  schedules: [1f1b, zero_bubble]
  cp_comms: [a2a]
  precisions: [fp32, fp16, bf16]
  sequence_parallel: [0, 1]
  expert_parallel: true
  features: [plain_attention, capacity_factor, narrow_gradients, narrow_optimizer, free_expert_tp,
             zero_engine]

model_codes:
  megatron: {}
  # Hugging Face's models under its Trainer, with PEFT and bitsandbytes. Tensor parallelism is AutoTP.
  transformers:
    fused: []
    joins_products: false
    stops_recomputing_early: true
    # The log-softmax and two gradients, all three in fp32.
    loss: {kept: 4, peak: 12, traffic: 44}
    stacks_experts: true
    uses_liger: true
    masks_windows: true
    keeps_gathered_input: true
    whole_logits: true
    # scaled_dot_product_attention has a fused kernel for fp32 too.
    defaults: {flash_attention: 1}
    launches:
      launcher: transformers
      release: transformers 5.27.1 with peft 0.22.0 and deepspeed 0.20.4
      pipeline_zero_stages: []
      selective_kinds: []
      schedules: [1f1b]
      sequence_parallel: [0]
      features: [plain_attention, compile, fused_loss, packed_documents, narrow_gradients,
                 narrow_optimizer, zero_engine, fine_tuning, other_optimizers, attention_kernel, dpo]
    earlier:
      - until: 2025
        # The 16-bit logits live on, and each expert is a module of its own.
        loss: {kept: 6, peak: 14, traffic: 44}
        stacks_experts: false
        loops_experts: true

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
