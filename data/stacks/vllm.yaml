# `vllm serve`, its container, and its --config file.
extends: _server
when: >-
  'vllm serve' in program or 'vllm.entrypoints.' in program and 'api_server' in program
  or 'vllm-openai' in program and (has.model or has.config or word_before != null)
  and not ' bench ' in program
  or program == null and (has.gpu_memory_utilization or has.max_model_len or has.max_num_seqs
  or has.model and has.tensor_parallel_size)
terms:
  tensor: tensor_parallel_size ?? tp ?? 1
  data: data_parallel_size ?? dp ?? 1
  shares_experts: enable_expert_parallel or ep
  length: raw.max_model_len
  servers: 1 if shares_experts else data
  weights: lower(quantization ?? q)
  cache: kv_cache_dtype
  speculates: has.speculative_config or has.sc or has.spec_tokens or has.num_speculative_tokens
  # The last two are still text only if a part of them is unknown, which is then asked for.
  drafted: >-
    speculative_config.num_speculative_tokens ?? sc.num_speculative_tokens ?? spec_tokens
    ?? num_speculative_tokens ?? speculative_config ?? sc
  method: speculative_config.method ?? sc.method ?? spec_method
  caches_prefixes: not no_enable_prefix_caching and enable_prefix_caching != false
  is_one_pool: kv_transfer_config.kv_role in ['kv_producer', 'kv_consumer']
keys:
  engine: "'vllm'"
  # An image's tag gives the release. The engine was rewritten for 0.8.
  year: >-
    2024 if ':v0.4.' in program or ':v0.5.' in program or ':v0.6.' in program or ':v0.7.' in program
    else 2025 if ':v0.8.' in program or ':v0.9.' in program or ':v0.10.' in program
    or ':v0.11.' in program or ':v0.12.' in program or ':v0.13.' in program else null
  model: >-
    last_word if word_before == 'serve'
    else model ?? (last_word if 'vllm-openai' in word_before else null)
  tp: tensor * data if shares_experts else tensor
  pp: pipeline_parallel_size ?? pp ?? 1
  ep: job.tp if shares_experts else 1
  attention_dp: job.ep > 1 and data > 1
  memory_fraction: gpu_memory_utilization
  max_batch: max_num_seqs
  max_batch_tokens: max_num_batched_tokens
  chunked_prefill: 0 if no_enable_chunked_prefill else enable_chunked_prefill
  draft_model: >-
    speculative_config.model ?? sc.model ?? spec_model if method == 'draft_model' else null
warnings:
  data_parallel_size:
    if: data > 1 and (tensor > 1 or not shares_experts)
    say: >-
      is priced as separate replicas without --enable-expert-parallel, and with it as if each GPU
      attended to its own requests
  speculative_config.method:
    if: method in ['ngram', 'suffix']
    say: drafts without a model, and is priced as a head of one layer
  enforce_eager:
    say: turns CUDA graphs off, so small batches are slower than is priced
harmless: [block_size, swap_space, async_scheduling, language_model_only,
           "limit_mm_per_prompt*", distributed_executor_backend, "data_parallel_*", max_logprobs,
           "*cudagraph_capture_size*", enable_prompt_tokens_details, "enable_*_headers",
           disable_fastapi_docs, "kv_events_config.*"]
