# The models that torchtitan registers, by the sizes that tell them apart. `ffn` is an expert's
# width where there are experts, and `length` is the longest sequence that the flavour takes.
flavours:
  - {module: llama3, name: 1B, layers: 16, hidden: 2048, heads: 32, kv_heads: 8, ffn: 8192,
     vocab: 128256, tied: true, length: 131072}
  - {module: llama3, name: 3B, layers: 28, hidden: 3072, heads: 24, kv_heads: 8, ffn: 8192,
     vocab: 128256, tied: true, length: 131072}
  - {module: llama3, name: 8B, layers: 32, hidden: 4096, heads: 32, kv_heads: 8, ffn: 14336,
     vocab: 128256, length: 131072}
  - {module: llama3, name: 70B, layers: 80, hidden: 8192, heads: 64, kv_heads: 8, ffn: 28672,
     vocab: 128256, length: 131072}
  - {module: llama3, name: 405B, layers: 126, hidden: 16384, heads: 128, kv_heads: 8, ffn: 53248,
     vocab: 128256, length: 131072}
  - {module: qwen3, name: 0.6B, layers: 28, hidden: 1024, heads: 16, kv_heads: 8, ffn: 3072,
     vocab: 151936, tied: true, length: 40960}
  - {module: qwen3, name: 1.7B, layers: 28, hidden: 2048, heads: 16, kv_heads: 8, ffn: 6144,
     vocab: 151936, tied: true, length: 40960}
  - {module: qwen3, name: 4B, layers: 36, hidden: 2560, heads: 32, kv_heads: 8, ffn: 9728,
     vocab: 151936, tied: true, length: 40960}
  - {module: qwen3, name: 8B, layers: 36, hidden: 4096, heads: 32, kv_heads: 8, ffn: 12288,
     vocab: 151936, length: 40960}
  - {module: qwen3, name: 14B, layers: 40, hidden: 5120, heads: 40, kv_heads: 8, ffn: 17408,
     vocab: 151936, length: 40960}
  - {module: qwen3, name: 32B, layers: 64, hidden: 5120, heads: 64, kv_heads: 8, ffn: 25600,
     vocab: 151936, length: 40960}
  - {module: qwen3, name: 30B-A3B, layers: 48, hidden: 2048, heads: 32, kv_heads: 4, ffn: 768,
     experts: 128, top_k: 8, vocab: 151936, length: 40960}
  - {module: qwen3, name: 235B-A22B, layers: 94, hidden: 4096, heads: 64, kv_heads: 4, ffn: 1536,
     experts: 128, top_k: 8, vocab: 151936, length: 40960}
  - {module: deepseek_v3, name: 16B, layers: 27, hidden: 2048, heads: 16, kv_heads: 16, ffn: 1408,
     experts: 64, top_k: 6, vocab: 102400, length: 16384}
  - {module: deepseek_v3, name: 236B, layers: 60, hidden: 5120, heads: 128, kv_heads: 128,
     ffn: 1536, experts: 160, top_k: 6, vocab: 102400, length: 16384}
  - {module: deepseek_v3, name: 671B, layers: 61, hidden: 7168, heads: 128, kv_heads: 128,
     ffn: 2048, experts: 256, top_k: 8, vocab: 129280, length: 16384}
  - {module: gpt_oss, name: 20b, layers: 24, hidden: 2880, heads: 64, kv_heads: 8, ffn: 2880,
     experts: 32, top_k: 4, vocab: 201088, length: 131072}
  - {module: gpt_oss, name: 120b, layers: 36, hidden: 2880, heads: 64, kv_heads: 8, ffn: 2880,
     experts: 128, top_k: 4, vocab: 201088, length: 131072}
