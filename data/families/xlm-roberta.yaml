extends: roberta
defaults: {vocab_size: 30522}
