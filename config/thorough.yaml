# The detector at its best within half an hour of training on two cores, measured on over 500 lenses.
sample: {validation_tiles: 100, test_tiles: 260}
restore: {compare: false}
detector: {scenes: 2100, scenes_per_job: 300, screen_channels: 24, steps: 400, screen_steps: 28}
