from common import job

from arcsift.tasks.detector_inputs import fetch_pretrained

with job(snakemake) as this:
    fetch_pretrained(this.params.name, this.output.weights)
