from common import job

from arcsift.tasks.papers.mediatrix import rebuild

with job(snakemake) as this:
    rebuild(this.settings, this.input.sample, this.input.model, this.input.study, this.output.figures)
