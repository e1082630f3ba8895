extends: towers/internvl_vision
defaults: {attention_bias: true}
