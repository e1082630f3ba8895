extends: gptj
