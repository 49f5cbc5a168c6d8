from common import job

from arcsift.tasks.detector_evaluation import search_blank_sky

with job(snakemake) as this:
    numbers = range(*this.params.numbers)
    search_blank_sky(this.settings, numbers, this.input.detector.parent, this.output.scores, this.cores)
