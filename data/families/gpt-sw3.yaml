extends: gpt2
