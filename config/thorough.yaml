# The detector after half an hour of training, measured on over 500 lenses.
sample: {validation_tiles: 100, test_tiles: 260}
restore: {compare: false}
detector: {scenes: 2100, scenes_per_job: 300, screen_channels: 24, steps: 250, screen_steps: 12, loupe_steps: 22000}
