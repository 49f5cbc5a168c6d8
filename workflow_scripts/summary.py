from common import job

from arcsift.report.summary import write_page

with job(snakemake) as this:
    sections = [(name.replace("_", " "), folder) for name, folder in vars(this.input).items()]
    write_page(this.output.page, this.params.title, sections, this.settings.model_dump_json(indent=1))
    this.announce(this.output.page)
