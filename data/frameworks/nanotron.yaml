# Hugging Face's nanotron.
attention: flash2
fused: [rms_norm, rotary]
joins_products: true
# The logits are widened to fp32, and subtracting the largest makes another copy.
loss: {kept: 4, peak: 12, traffic: 52}
async_input_gradient: true
stage_split: by_cost
unbatched_pipeline: true
keeps_stage_outputs: true
keeps_autograd_gradients: true
reduces_whole: true
# DistributedDataParallel's 25 MB, but a bucket never splits a tensor.
bucket: 4e7
optimizer_traffic: 46

defaults:
  zero_stage: 1
  sequence_parallel: 1
  grad_dtype: fp32
  grad_overlap: 1

launches:
  launcher: nanotron
  release: nanotron 2411b02
  zero_stages: [0, 1]
  pipeline_zero_stages: [0, 1]
  hybrid_zero_stages: []
  overlapped_zero_stages: [0, 1]
  serial_zero_stages: []
  selective_kinds: []
  schedules: [1f1b]
  cp_comms: []
  # Its Llama calls flash-attn, which has only 16-bit kernels.
  precisions: [fp16, bf16]
  sequence_parallel: [0, 1]
  features: [narrow_gradients]
