extends: bart
refusals:
  use_prompt: {say: "adds learned keys and values to each layer, which are not modelled"}
defaults: {vocab_size: 50267}
