format: 1
launcher: tensorrt-llm
release: TensorRT-LLM 1.4
attention: trtllm
architectures: {cdna3: {runs: false}}
gpus: {v100: {runs: false}, t4: {runs: false}}
kernels: tuned
host: overlapped
plans_ahead: true
mixes_prefill: true
reserves_output: true
fraction_covers: free_memory

defaults: {memory_fraction: 0.9, max_batch: 2048, max_batch_tokens: 8192, chunked_prefill: 0}

# How its runs are usually timed: by GenAI-Perf, with equal lengths, once the figures are steady.
# Published runs do not state their limit on a step's tokens; this one suits them best.
benchmark: {rounds: 10, warmup_rounds: 1, length_spread: 0, max_batch_tokens: 3072}

earlier:
  - until: 2024
    # The runtime in C++.
    host: native
    plans_ahead: false
  - until: 2023
    # Compiled engines that ran one fixed batch at a time.
    kernels: eager
    groups_heads: false
    fixed_batches: true
    defaults: {memory_fraction: 1}
