# Rebuilds the packaged models, in about 100 core-minutes. Add --config labelled=TABLE; docs/model-card.md says which
# real images that table lists. Copy results/model/* into src/arcsift/trained to ship the result.
mock: {bands: [g, r, i]}
detector: {surveys: many, scenes: 48000, scenes_per_job: 4000, steps: 1500, real_steps: 3000}
arcs: {single_arcs: 600, scenes: 900, test_scenes: 60}
