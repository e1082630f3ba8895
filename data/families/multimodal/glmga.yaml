extends: multimodal/glm46v
