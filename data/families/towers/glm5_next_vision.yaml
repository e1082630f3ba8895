extends: towers/glm_ocr_vision
terms:
  merger: projection_intermediate_size
defaults: {projection_intermediate_size: 10240}
