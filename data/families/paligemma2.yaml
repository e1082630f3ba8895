# Gemma 2 inside PaliGemma, causal for the same reason as in paligemma.yaml.
extends: gemma2
traits:
  bidirectional: false
