extends: multimodal/minicpmv4_6
