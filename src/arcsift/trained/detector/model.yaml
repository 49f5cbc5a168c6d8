format_version: 1
arcsift_version: 0.1.0
kind: detector
bands: []
logit_offset: -1.5
restored: false
settings:
  architecture: compact
  stretch: noise
  boxes: extent
  magnify_centre: false
  scenes: 64000
  scenes_per_job: 4000
  scene_px: 192
  lenses_per_arcmin2: 14.0
  surveys: many
  steps: 1500
  batch_size: 32
  learning_rate: 0.0015
  real_steps:
  - 2200
  - 1100
  threshold: 0.8176
training:
  seed: 1
  mock:
    bands:
    - g
    - r
    - i
  mock_examples: 147848
  real_examples:
    injected: 3309
    lens: 908
    plain: 30092
    hard: 0
    erased: 1679
