extends: cohere2
traits:
  sliding_layer: null
  rope_head_dim: 0 if rope_parameters and not rope_parameters[kind] else null
