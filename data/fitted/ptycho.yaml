# Written by `make refit`.
ptyrad:
  batch_launches: 203.9
  slice_launches: 21.85
  overlap_sharpness: 1.655
  pattern_passes: 75.79
  slice_passes: 98.14
  mode_passes: 49.86
  wave_passes: 32.68
  stack_passes: 11.3
  working_waves: 6.355
  spread: 0.007131
ptyshv:
  batch_launches: 199.1
  slice_launches: 5.86
  wave_launches: 106.2
  overlap_sharpness: 1.923
  pattern_passes: 142.2
  slice_passes: 16
  mode_passes: 0.6112
  wave_passes: 49.68
  working_waves: 3.353
  spread: 0.03796
py4dstem:
  batch_launches: 97.99
  slice_launches: 32.24
  wave_launches: 184.8
  overlap_sharpness: 2.236
  pattern_passes: 71.55
  slice_passes: 5.831
  mode_passes: 1.047
  wave_passes: 52.3
  working_waves: 9.65
  spread: 0.03542
