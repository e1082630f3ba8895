# `trtllm-serve`, and its file of options.
extends: _server
when: >-
  'trtllm-serve' in program or program == null and (has.kv_cache_config or has.cuda_graph_config)
terms:
  length: raw.max_seq_len
  experts: moe_expert_parallel_size ?? ep_size ?? 1
  cache: kv_cache_config.dtype ?? kv_cache_dtype
  speculates: has.speculative_config
  drafted: speculative_config.max_draft_len ?? speculative_config.num_nextn_predict_layers
  caches_prefixes: kv_cache_config.enable_block_reuse != false
  is_one_pool: has.cache_transceiver_config
keys:
  engine: "'tensorrt-llm'"
  model: last_word
  tp: tensor_parallel_size ?? tp_size ?? 1
  pp: pipeline_parallel_size ?? pp_size ?? 1
  ep: job.tp if job.attention_dp else experts
  attention_dp: job.tp > 1 and (enable_attention_dp ?? false)
  memory_fraction: >-
    kv_cache_config.free_gpu_memory_fraction ?? free_gpu_memory_fraction
    ?? kv_cache_free_gpu_memory_fraction
  # Each stage of a pipeline holds a batch of its own.
  max_batch: min((max_batch_size ?? 2048) * job.pp, job.max_batch_tokens)
  max_batch_tokens: max_num_tokens ?? 8192
  chunked_prefill: enable_chunked_prefill
  draft_model: >-
    speculative_config.speculative_model ?? speculative_config.speculative_model_dir
    if speculative_config.decoding_type == 'DraftTarget' else null
refusals:
  disaggregated:
    if: "'serve disaggregated' in program"
    say: starts only a router; give the command of a server that decodes, and --prefill-gpus
warnings:
  enable_attention_dp:
    if: job.attention_dp and experts != job.tp
    say: is priced as if ep_size equalled tp_size
  backend:
    if: (backend ?? 'pytorch') != 'pytorch'
    say: is priced as pytorch; --year 2024 prices the runtime in C++
harmless: [extra_llm_api_options, "cuda_graph_config.*", "cache_transceiver_config.*",
           disable_mm_encoder, num_postprocess_workers, gpus_per_node, tokens_per_block, "*_stats"]
