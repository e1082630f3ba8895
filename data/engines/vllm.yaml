format: 1
launcher: vllm
release: vLLM 0.36
attention: flash2
kernels: portable
architectures:
  hopper: {attention: flash3}
  # FlashInfer wraps TensorRT-LLM's kernels, and has an all-to-all over NVLink.
  blackwell: {attention: flashinfer, kernels: tuned, gathers_tokens: false}
  cdna3: {kernels: aiter, margin_mib: 2048}
  ampere: &smaller {defaults: {max_batch: 256, max_batch_tokens: 2048}}
  ada: *smaller
gpus:
  v100:
    note: Its wheel is built with CUDA 13, which has no V100. Build it with CUDA 12, or use an
      older release and price that with --year.
host: overlapped
graphed_tokens: 512
plans_ahead: true
mixes_prefill: true
reserves_output: false
fraction_covers: measured
margin_mib: 1024
gathers_tokens: true
mixes_tp_and_ep: false
vocabulary_padding: 64
refuses_fp16: [gemma2, gemma3, gemma3_text, glm4, shieldgemma2]

# With NIXL on most hosts it cannot size its cache by measuring, and falls back on a fraction.
defaults: {memory_fraction: 1, disaggregated_fraction: 0.92, max_batch: 1024,
           max_batch_tokens: 8192, chunked_prefill: 1}
# Not vLLM's own: each GPU's experts hold the tokens of all, which would crowd out the cache.
attention_dp_defaults: {max_batch: 8192, max_batch_tokens: 32768}

# How its runs are usually timed: by `vllm bench serve`, which counts the first wave, with lengths
# from 80 to 100% of the longest.
benchmark: {rounds: 10, warmup_rounds: 0, length_spread: 0.111}

earlier:
  - until: 2025
    fraction_covers: everything
    defaults: {memory_fraction: 0.9, disaggregated_fraction: 0.9}
  - until: 2024
    # The first engine, in which the host and the GPU took turns.
    kernels: eager
    host: serial
    graphed_tokens: 0
    plans_ahead: false
    mixes_prefill: false
    defaults: {max_batch: 256, max_batch_tokens: 4096, chunked_prefill: 0}
    architectures: {hopper: {attention: flash2}, cdna3: {kernels: ported, groups_heads: false}}
