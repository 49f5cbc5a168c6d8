from common import job

from arcsift.tasks.train.arc_finder import train

with job(snakemake) as this:
    train(this.settings, this.input.paper, this.input.crowded, this.input.traced, this.output.model, this.cores)
