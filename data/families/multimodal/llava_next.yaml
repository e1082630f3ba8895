extends: multimodal/_llava
terms:
  # A long list of grids ends with its largest.
  last_grid: image_grid_pinpoints[-1] ?? [0, 0]
traits:
  most_tiles: >-
    max(last_grid[0] * last_grid[1] // (vision.tile_size * vision.tile_size), 4)
    if vision.tile_size != null else null
  thumbnail: true
projector:
  newline: {weights: text.hidden}
