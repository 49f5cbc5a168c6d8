# Rebuilds the packaged models, in about three core-hours. Add --config labelled=TABLE; docs/model-card.md says which
# real images that table lists. Copy results/model/* into src/arcsift/trained to ship the result.
mock: {bands: [g, r, i]}
detector:
  surveys: many
  magnify_centre: false
  screen_channels: 24
  screen_steps: 3
  blend: both
  scenes: 116000
  scenes_per_job: 4000
  steps: 1500
  real_steps: [2200, 1100]
  threshold: 0.68
arcs: {single_arcs: 300, non_arcs: 2000, scenes: 550, test_scenes: 25}
