# Rebuilds the packaged models, in about three core-hours and ten minutes of a GPU. Add --config labelled=TABLE;
# docs/model-card.md says which real images that table lists. Copy results/model/* into src/arcsift/trained to ship them.
mock: {bands: [g, r, i]}
detector:
  surveys: many
  screen_channels: 32
  screen_steps: 3
  blend: both
  scenes: 240000
  scenes_per_job: 4000
  batch_size: 256
  steps: 1000
  real_steps: [2500, 2000]
  real_variants: 20
  threshold: 0.68
arcs: {single_arcs: 300, non_arcs: 2000, scenes: 550, test_scenes: 25}
