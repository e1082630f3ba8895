extends: multimodal/_common
refusals:
  model_type:
    say: has attention over the whole prompt and a window of the output, which is not modelled
