extends: multimodal/_llava
terms:
  features: len(vision_feature_layers ?? vision_feature_layer) * vision.hidden
projector:
  up: {gemm: [features, text.hidden], bias: true}
  down: {bias: true}
  norm: {norm: features, bias: true}
defaults: {vision_feature_layer: [-2, -5, -8, -11, 6]}
