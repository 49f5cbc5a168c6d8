# The detector among spirals, rings and spikes, with its false candidates counted on 1 deg² of lens-free sky.
# It trains in minutes on a GPU. On a CPU, add --config detector='{scenes: 1500, batch_size: 32, steps: 300}'.
seed: 2
mock: {recipe: realistic, bands: [g, r, i]}
sample: {validation_tiles: 20, test_tiles: 300, blank_tiles: 2400, tiles_per_job: 300}
restore: {compare: false}
detector: {scenes: 9000, screen_channels: 32, batch_size: 256, steps: 2400, screen_steps: 4}
