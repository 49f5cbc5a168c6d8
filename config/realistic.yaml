# A detector trained among spirals, rings and spikes, with its false candidates counted on 1 deg² of lens-free sky.
mock: {recipe: realistic, bands: [g, r, i]}
sample: {validation_tiles: 20, test_tiles: 300, blank_tiles: 2400, tiles_per_job: 300}
restore: {compare: false}
detector:
  scenes: 9000
  scenes_per_job: 300
  screen_channels: 32
  batch_size: 64
  steps: 500
  screen_steps: 6
  focus_steps: 15000
  streak_steps: 12000
  wide_windows: 2
  zooms: [1, 1.58]
