# Rebuilds the packaged models, in an estimated eight core-hours and with 30 GB of examples.
# Add --config labelled=TABLE; docs/model-card.md says which real images that table lists.
# Copy results/model/* into src/arcsift/trained to ship the result.
mock: {recipe: realistic, bands: [g, r, i]}
sample: {validation_tiles: 150}
restore: {compare: false}
detector:
  surveys: many
  magnify_centre: false
  screen_channels: 24
  screen_steps: 4
  loupe_steps: 40000
  loupe_ceiling: 1.9
  blend: both
  scenes: 160000
  scenes_per_job: 4000
  batch_size: 128
  steps: 1500
  real_steps: [2200, 1400]
  real_variants: 16
  threshold: 0.62
arcs: {single_arcs: 300, non_arcs: 2000, scenes: 550, test_scenes: 25}
