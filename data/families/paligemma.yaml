# Gemma inside PaliGemma. Only the prompt is read both ways: the answer is causal, with a KV cache.
extends: gemma
traits:
  bidirectional: false
