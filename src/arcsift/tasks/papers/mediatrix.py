"""Every figure and table of the Mediatrix paper, with each published number beside ours."""

from pathlib import Path

import numpy as np

from arcsift.arcs.finder import load_finder
from arcsift.report import figures
from arcsift.report.summary import SUMMARY, claim_row, write_summary
from arcsift.settings import Settings
from arcsift.tables import read_table
from arcsift.tasks.papers.mediatrix_clusters import clusters
from arcsift.tasks.papers.mediatrix_method import construction

STUDIES = {"hidden_neurons": 3, "input_sets": 4, "thresholds": 5}


def _claims(study: Path) -> list[dict]:
    """A difference counts only if it is larger than the scatter between splits."""
    neurons, sets = (read_table(study / f"{name}.ecsv") for name in ("hidden_neurons", "input_sets"))
    full = neurons[neurons["input_set"] == "A"]
    spread, scatter = float(np.ptp(full["completeness"])), float(full["completeness_sd"].mean())
    pure, noisy = (sets[(sets["trained_on"] == kind) & (sets["input_set"] == "A")][0] for kind in ("pure", "noisy"))
    loss, detail = (
        noisy["completeness"] - pure["completeness"],
        f"of completeness, set A; splits scatter by {scatter:.3f}",
    )
    return [
        claim_row("The number of hidden neurons hardly matters", spread, spread < scatter, f"range {detail}"),
        claim_row("Training on pure arcs does as well as on noisy ones", loss, loss < scatter, f"loss {detail}"),
    ]


def _differences(settings: Settings) -> list[str]:
    own = settings.arcs
    return [
        f"Arcs: {own.single_arcs} drawn here, from NFW halos and Sérsic sources; 175 in the paper. Non-arcs: from "
        + ("the given images" if own.non_arc_images else "mock WFPC2 fields")
        + "; real WFPC2 fields in the paper.",
        "Segmentation is sep's, not SExtractor's, and the network has sigmoid activations, not linear ones.",
        "Clusters: "
        + ("the labelled images, where an arc without a label counts as false" if own.cluster_labels else "mocks")
        + "; four WFPC2 images of Abell clusters in the paper.",
    ]


def rebuild(settings: Settings, sample: Path, model: Path, study: Path, out: Path) -> None:
    construction(settings, out)
    for name, number in STUDIES.items():
        figures.copy(study / name, out / f"fig{number}_{name}")
    summary = [dict(row) for row in read_table(study / SUMMARY)]
    summary += clusters(settings, load_finder(model), dict(np.load(sample)), out) + _claims(study)
    write_summary(summary, out, notes=_differences(settings))
