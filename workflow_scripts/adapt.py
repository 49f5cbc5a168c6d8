from common import job

from arcsift.tasks.adapt import adapt

with job(snakemake) as this:
    adapt(this.settings, this.output.report.parent, this.cores)
    this.announce(this.output.report)
