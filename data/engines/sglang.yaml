format: 1
launcher: sglang
release: SGLang 1.0
attention: flash2
kernels: portable
architectures:
  hopper: {attention: flash3}
  blackwell: {attention: flashinfer, kernels: tuned}  # FlashInfer wraps TensorRT-LLM's kernels.
  cdna3:
    kernels: aiter
    note: With AITER's attention and a context over 8,192 tokens, SGLang takes only 85% of the
      memory fraction, so its KV cache is smaller than is priced.
gpus: {v100: {runs: false}}
host: overlapped
graphed_tokens: 8192
plans_ahead: true
mixes_prefill: false
reserves_output: true
fraction_covers: weights_and_cache
gathers_tokens: true
# What it sets aside when it picks the fraction itself.
graph_mib_per_sequence: 2
graph_mib_per_gathered_sequence: 4.5
skips_tower: [gemma4, kimi_k3]

defaults: {memory_fraction: 0.85, max_batch: 1024, max_batch_tokens: 8192, chunked_prefill: 1}
attention_dp_defaults: {max_batch: 2048, max_batch_tokens: 8192}

benchmark: {rounds: 10, warmup_rounds: 1, length_spread: 0}

earlier:
  - until: 2025
    graphed_tokens: 0
    graph_mib_per_sequence: 0
