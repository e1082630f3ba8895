extends: multimodal/_common
refusals:
  model_type: {say: "has a convolutional tower before an encoder-decoder, which is not modelled"}
