# From mock lenses to trained models, scores and a report, and from a survey's images to candidates.

import sys
from pathlib import Path

from arcsift.errors import InputError
from arcsift.tasks.preflight import checked_settings

try:
    SETTINGS = checked_settings(config)
except InputError as error:
    sys.exit(f"arcsift: {error}")

OUT = SETTINGS.out
LOGS = OUT / "logs"


include: "rules/common.smk"
include: "rules/mocks.smk"
include: "rules/restore.smk"
include: "rules/detector.smk"
include: "rules/arcs.smk"
include: "rules/survey.smk"
include: "rules/report.smk"
include: "rules/figures.smk"


rule all:
    default_target: True
    input:
        rules.summary.output.page,
