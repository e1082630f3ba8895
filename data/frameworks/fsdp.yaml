# PyTorch's FSDP around an ordinary model, as Composer and most in-house trainers use it. Tensor
# parallelism is parallelize_module with one style for each product.
attention: cudnn
fused: []
stops_recomputing_early: true
# cross_entropy runs in fp32: the log-softmax, its gradient and that of the logits.
loss: {kept: 4, peak: 12, traffic: 44}
chunks_loss: true
stacks_experts: true
exchanges_per_product: true
keeps_gathered_input: true
whole_logits: true
stage_split: heavy_front
overlaps_pipeline: true
keeps_stage_outputs: true
pipeline_keeps_gathered: true
separate_master_weights: false
bucket: 2e8
optimizer_traffic: 40

defaults:
  zero_stage: 3
  sequence_parallel: 1
  embedding_as_layer: 1
  grad_dtype: fp32
  grad_overlap: 1
  compile: 1
  selective_kind: layer
  cp_comm: all_gather

launches:
  launcher: fsdp
  release: torch 2.16.0
  zero_stages: [0, 2, 3]
  pipeline_zero_stages: []
  hybrid_zero_stages: [2, 3]
  overlapped_zero_stages: [0, 2, 3]
  serial_zero_stages: []
  selective_kinds: [layer]
  schedules: [1f1b]
  cp_comms: [all_gather, p2p, a2a]
  precisions: [fp32, fp16, bf16, fp8]
  fp8_recipes: [rowwise, mxfp8]
  sequence_parallel: [1]
  features: [plain_attention, compile, fused_loss, packed_documents, capacity_factor, no_sync,
             narrow_gradients, narrow_reduction, fine_tuning, other_optimizers, attention_kernel,
             recompute_layers, narrow_weights, dpo]

model_codes:
  native: {}
  # Hugging Face's models, as Accelerate wraps them.
  transformers:
    attention: flash2
    uses_liger: true
    masks_windows: true
    defaults: {compile: 0, flash_attention: 1}
    earlier:
      - until: 2025
        # The 16-bit logits live on, and each expert is a module of its own.
        loss: {kept: 6, peak: 14, traffic: 44}
        stacks_experts: false
        loops_experts: true

earlier:
  - until: 2024
    attention: flash2
    optimizer_traffic: 92
    defaults: {compile: 0}
  - until: 2023
    # Composer with llm-foundry: one product for q, k and v, flash-attn's cross-entropy, and
    # Transformer Engine for fp8.
    attention: flash1
    joins_products: true
    chunks_loss: false
    fused_casts: true
    stops_recomputing_early: false
    # DecoupledAdamW, a loop of eight passes, and clipping.
    optimizer_traffic: 100
    defaults: {fused_loss: 1}
