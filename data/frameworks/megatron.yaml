# Megatron-LM with Transformer Engine; also NeMo and Megatron-Bridge, which are built on it.
attention: cudnn
fused: [rms_norm, rotary, gate, dropout]
joins_products: true
fused_casts: true
fused_accumulation: true
# The logits are widened to fp32, and the softmax overwrites them.
loss: {kept: 4, peak: 8, traffic: 52}
async_input_gradient: true
stage_split: light_ends
overlaps_pipeline: true
overlaps_gather: true
bucket: 4e7
bucket_per_replica: 1e6
# Fused Adam reads 16 bytes and writes 12; the norm reads 4, clipping 8, the copy to 16 bits 6.
optimizer_traffic: 46
widens_for_update: true
precision_aware: true
dropout: true
narrow_gradients: [fp16]

defaults:
  zero_stage: 1
  sequence_parallel: 1
  grad_dtype: fp32
  grad_overlap: 1
  tp_overlap: 1
  fused_loss: 1
  deepep: 1

launches:
  launcher: megatron
  release: Megatron-LM with megatron-core 0.21.0 and Transformer Engine 2.21.0
  # Stages 2 and 3 are Megatron-FSDP.
  zero_stages: [0, 1, 2, 3]
  pipeline_zero_stages: [0, 1]
  hybrid_zero_stages: [1, 2, 3]
  overlapped_zero_stages: [0, 1, 2, 3]
  serial_zero_stages: [0, 1]
  selective_kinds: [attention, activations, mlp]
  schedules: [1f1b]
  cp_comms: [p2p, a2a, all_gather]
  precisions: [fp32, fp16, bf16, fp8, fp8_block, fp4]
  fp8_recipes: [mxfp8, nvfp4]
  interleaves: true
  sequence_parallel: [0, 1]
  expert_parallel: true
  features: [plain_attention, fused_loss, packed_documents, tp_overlap, a2a_overlap, deepep,
             capacity_factor, embedding_as_layer, narrow_gradients, narrow_optimizer,
             shared_kv_heads, free_expert_tp, attention_kernel, cuda_graphs, dispatchers,
             routing, recompute_modules, recompute_layers, muon, cpu_offload, fine_tuning]

earlier:
  - until: 2024
    defaults: {deepep: 0}
  - until: 2023
    attention: flash1
    bucket_per_replica: 0
    overlaps_gather: false
    defaults: {tp_overlap: 0, fused_loss: 0}
  - until: 2022
    whole_waves: true
    overlaps_pipeline: false
    scatters_pipeline_tensors: true
    bucket: 1e12
    defaults: {zero_stage: 0, sequence_parallel: 0, grad_overlap: 0, flash_attention: 0}
  - until: 2021
    fused_accumulation: false
    async_input_gradient: false
    keeps_stage_outputs: true
