# Written by `make refit`.
ptyrad:
  batch_launches: 203
  slice_launches: 21.7
  overlap_sharpness: 1.64
  pattern_passes: 75.88
  slice_passes: 98.25
  mode_passes: 49.91
  wave_passes: 32.72
  stack_passes: 11.31
  working_waves: 6.307
  spread: 0.007131
ptyshv:
  batch_launches: 199
  slice_launches: 5.857
  wave_launches: 106.1
  overlap_sharpness: 1.916
  pattern_passes: 142.4
  slice_passes: 16.02
  mode_passes: 0.613
  wave_passes: 49.76
  working_waves: 3.34
  spread: 0.03796
py4dstem:
  batch_launches: 97.85
  slice_launches: 32.2
  wave_launches: 184.8
  overlap_sharpness: 2.23
  pattern_passes: 71.63
  slice_passes: 5.844
  mode_passes: 1.048
  wave_passes: 52.4
  working_waves: 9.604
  spread: 0.03542
