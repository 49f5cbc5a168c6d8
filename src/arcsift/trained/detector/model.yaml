format_version: 2
arcsift_version: 0.2.0
kind: detector
bands: []
planes: 3
pixel_scale: null
logit_offset: -0.7538
restored: false
settings:
  architecture: compact
  stretch: noise
  boxes: extent
  magnify_centre: false
  band_planes: true
  screen_channels: 24
  screen_steps: 3
  blend: both
  scenes: 116000
  scenes_per_job: 4000
  scene_px: 400
  lenses_per_arcmin2: 20.0
  surveys: many
  steps: 1500
  batch_size: 32
  learning_rate: 0.0015
  real_steps:
  - 2200
  - 1100
  threshold: 0.68
training:
  seed: 1
  mock:
    bands:
    - g
    - r
    - i
  mock_examples: 273336
  real_examples:
    injected: 3561
    lens: 909
    plain: 26575
    hard: 0
    erased: 1658
