# The CSST paper's full Swin-T Mask R-CNN, trained on crops in about an hour on two cores, and tested on whole tiles.
sample: {validation_tiles: 40, test_tiles: 240, blank_tiles: 8, tiles_per_job: 20}
restore: {compare: false}
detector: {architecture: paper, crop_px: 44, scenes: 600, scenes_per_job: 300, steps: 1000, batch_size: 25, learning_rate: 0.0007}
