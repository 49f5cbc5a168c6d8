from common import job

from arcsift.tasks.detector_inputs import write_examples

with job(snakemake) as this:
    numbers, restorer = range(*this.params.numbers), this.input.restorer or None
    write_examples(this.settings, numbers, restorer, this.output.examples, this.cores)
