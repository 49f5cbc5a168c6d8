# Rebuilds the packaged models, of which the detector takes 85 minutes on two cores.
# Add --config labelled=TABLE; docs/model-card.md says which real images that table lists.
# Copy results/model/* into src/arcsift/trained to ship the result.
mock: {recipe: realistic}
restore: {compare: false}
detector:
  surveys: many
  scenes: 36000
  scenes_per_job: 6000
  real_variants: 14
  steps: 6500
  filter_steps: 28000
arcs: {single_arcs: 300, non_arcs: 2000, scenes: 400, test_scenes: 25}
