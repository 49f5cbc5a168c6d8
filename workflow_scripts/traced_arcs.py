from common import job

from arcsift.tasks.train.arc_finder import write_traced_sample

with job(snakemake) as this:
    write_traced_sample(this.settings, this.output.sample)
