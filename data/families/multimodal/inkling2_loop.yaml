extends: multimodal/_common
refusals:
  model_type: {say: 'runs its middle layers several times, which is not modelled'}
