extends: multimodal/glm4v
traits:
  text_type: "'glm4v_moe_text'"
