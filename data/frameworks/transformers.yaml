# Hugging Face's Trainer with PEFT and bitsandbytes, on one GPU or under DistributedDataParallel.
attention: flash2
fused: []
stops_recomputing_early: true
# The log-softmax and two gradients, all three in fp32.
loss: {kept: 4, peak: 12, traffic: 44}
uses_liger: true
autocasts: true
masks_windows: true
stacks_experts: true
keeps_gathered_input: true
whole_logits: true
stage_split: heavy_front
separate_master_weights: false
mirrors_gradients: true
# DistributedDataParallel's 25 MB, but a bucket never splits a tensor.
bucket: 4e7
# Fused AdamW reads 16 bytes and writes 12; the norm reads 4, and clipping 8.
optimizer_traffic: 40

defaults:
  zero_stage: 0
  grad_overlap: 1
  # scaled_dot_product_attention has a fused kernel for fp32 too.
  flash_attention: 1

launches:
  launcher: trainer
  release: transformers 5.27.1 with peft 0.22.0
  zero_stages: [0]
  overlapped_zero_stages: [0]
  schedules: [1f1b]
  precisions: [fp32, fp16, bf16]
  sequence_parallel: [0]
  features: [plain_attention, attention_kernel, compile, fused_loss, packed_documents,
             narrow_gradients, narrow_weights, fine_tuning, other_optimizers, dpo]

earlier:
  - until: 2025
    # The 16-bit logits live on, and each expert is a module of its own.
    loss: {kept: 6, peak: 14, traffic: 44}
    stacks_experts: false
    loops_experts: true
    widens_quantised: true
  - until: 2024
    # The foreach AdamW makes a pass for each of its steps.
    optimizer_traffic: 92
    copies_in_update: true
