from common import job

from arcsift.tasks.simulate import simulate

with job(snakemake) as this:
    numbers, purpose = range(*this.params.numbers), this.wildcards.split
    simulate(this.settings.mock, numbers, this.output.tiles, seed=this.settings.seed, purpose=purpose, cores=this.cores)
