extends: towers/qwen3_5_vision
defaults: {out_hidden_size: 2048}
