extends: multimodal/gemma4_assistant
