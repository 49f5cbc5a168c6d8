# The CSST paper's own scale: 3,000 tiles split 7:3, 100 epochs, the full Swin-T, its asinh and its 50 px boxes.
# It needs a GPU, and about 50 GB of memory. With `figures`, it trains five such detectors.
sample: {validation_tiles: 450, test_tiles: 450, blank_tiles: 2400}
restore: {channels: 64, scenes: 2000, steps: 20000, batch_size: 32, learning_rate: 0.001, test_tiles: 20}
detector:
  architecture: paper
  stretch: paper
  boxes: paper
  scenes: 2100
  scenes_per_job: 100
  scene_px: 1000
  lenses_per_arcmin2: 1.4
  steps: 210000
  batch_size: 1
  learning_rate: 0.0001
arcs: {single_arcs: 1000, non_arcs: 2500, scenes: 1000, test_scenes: 100}
