# torchtitan: FSDP2, and tensor parallelism by DTensor.
attention: cudnn
fused: [rms_norm]
stops_recomputing_early: true
# cross_entropy(logits.float()): the log-softmax, its gradient and that of the logits, in fp32.
loss: {kept: 4, peak: 12, traffic: 44}
compiles_loss: true
chunks_loss: true
stacks_experts: true
keeps_gathered_input: true
stage_split: heavy_front
overlaps_pipeline: true
keeps_stage_outputs: true
pipeline_keeps_gathered: true
separate_master_weights: false
bucket: 2e8
# Fused Adam reads 16 bytes and writes 12; the norm reads 4, and clipping 8.
optimizer_traffic: 40

defaults:
  zero_stage: 3
  sequence_parallel: 1
  embedding_as_layer: 1
  grad_dtype: fp32
  grad_overlap: 1
  compile: 1
  selective_kind: per_op
  cp_comm: all_gather

launches:
  launcher: torchtitan
  release: torchtitan 0.4.0
  zero_stages: [3]
  pipeline_zero_stages: [3]
  hybrid_zero_stages: [3]
  overlapped_zero_stages: [3]
  serial_zero_stages: []
  selective_kinds: [per_op]
  schedules: [1f1b, zero_bubble]
  cp_comms: [all_gather]
  precisions: [fp32, bf16, fp8]
  interleaves: true
  sequence_parallel: [0, 1]
  expert_parallel: true
  features: [compile, fused_loss, packed_documents, tp_overlap, deepep, embedding_as_layer,
             narrow_optimizer, deepep_v2]
  unwritten:
    zero_stages: [0, 2]
    pipeline_zero_stages: [0, 2]
    hybrid_zero_stages: [2]
    overlapped_zero_stages: [0, 2]
    cp_comms: [a2a]
    precisions: [fp4]
    fp8_recipes: [mxfp8, nvfp4]
    features: [fine_tuning, muon, cpu_offload, cuda_graphs, dispatchers, no_sync, narrow_reduction,
               narrow_gradients, narrow_weights]

earlier:
  - until: 2025
    attention: flash2
    fused: []
  - until: 2024
    compiles_loss: false
    # The foreach Adam makes a pass for each of its steps.
    optimizer_traffic: 92
    defaults: {compile: 0}
