extends: xlm-roberta
