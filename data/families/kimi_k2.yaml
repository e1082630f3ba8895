extends: deepseek_v3
