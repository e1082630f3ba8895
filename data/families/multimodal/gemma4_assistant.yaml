extends: multimodal/_common
refusals:
  model_type: {say: "drafts tokens from another model's keys and values, which is not modelled"}
