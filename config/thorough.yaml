# The compact detector on the CSST paper's recipe, trained for longer and measured on over 500 lenses.
sample: {validation_tiles: 60, test_tiles: 300, tiles_per_job: 100}
restore: {compare: false}
detector: {scenes: 2400, scenes_per_job: 300, steps: 1300, filter_steps: 4600}
