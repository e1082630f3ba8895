extends: multimodal/_common
refusals:
  model_type: {say: 'has a decoder that attends to an encoder of images, which is not modelled'}
