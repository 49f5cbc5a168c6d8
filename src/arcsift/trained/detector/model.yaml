format_version: 5
arcsift_version: 0.5.0
kind: detector
bands:
- g
- r
- i
planes: 6
pixel_scale: 0.074
logit_offset: -2.0
unfamiliar_offset: -0.5
restored: false
settings:
  architecture: compact
  stretch: noise
  boxes: extent
  magnify_centre: false
  band_planes: true
  screen_channels: 24
  screen_steps: 3
  loupe_steps: 22000
  loupe_ceiling: 1.9
  zooms:
  - 0.63
  - 1.0
  - 1.58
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
  real_variants: 8
  threshold: 0.75
training:
  mock:
    bands:
    - g
    - r
    - i
  described_in: docs/model-card.md
