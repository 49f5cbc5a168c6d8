from common import job

from arcsift.tasks.restoration_evaluation import evaluate

with job(snakemake) as this:
    evaluate(this.settings, this.input.model, this.output.figures)
