extends: mamba
