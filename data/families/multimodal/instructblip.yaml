extends: multimodal/blip-2
