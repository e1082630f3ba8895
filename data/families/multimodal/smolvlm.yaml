extends: multimodal/idefics3
