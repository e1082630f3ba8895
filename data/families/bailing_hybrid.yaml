extends: _common
refusals:
  model_type: {say: "has linear attention whose decays are of full rank, which is not modelled"}
