# The CSST paper's full Swin-T Mask R-CNN, trained on crops on a CPU, and tested on whole tiles.
sample: {validation_tiles: 20, test_tiles: 260, blank_tiles: 1, tiles_per_job: 20}
restore: {compare: false}
detector:
  architecture: paper
  # 36 crops of 37 px fill Swin's 224 px.
  crop_px: 37
  batch_size: 36
  scenes: 1200
  scenes_per_job: 300
  steps: 3200
  learning_rate: 0.001
