# The detector after half an hour of training, measured on over 1,000 lenses.
sample: {validation_tiles: 200, test_tiles: 600, tiles_per_job: 200}
restore: {compare: false}
detector: {scenes: 3900, scenes_per_job: 300, screen_channels: 24, steps: 250, screen_steps: 12, loupe_steps: 42000}
