from common import job

from arcsift.tasks.detector_training import train

with job(snakemake) as this:
    variant = this.wildcards.variant
    options = {"restored": variant == "restored", "checkpoints": this.settings.out / "checkpoints" / variant}
    train(this.settings, this.input.examples, this.input.pretrained, this.output.model, **options, cores=this.cores)
