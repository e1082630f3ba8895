extends: glm4
traits:
  norm_place: null
