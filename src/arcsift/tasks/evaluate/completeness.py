"""Injecting lenses into the user's images, and counting how many the search finds."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from astropy.table import Table

from arcsift.arcs.truth import shares, true_arcs
from arcsift.errors import InputError
from arcsift.imaging.findings import Arc, Candidate
from arcsift.imaging.frame import read_frame
from arcsift.imaging.photometry import circle_fluxes
from arcsift.imaging.truth import TrueLens
from arcsift.inputs.astrometry import compasses
from arcsift.inputs.layers import OpenFiles
from arcsift.parallel import run_jobs
from arcsift.report import figures
from arcsift.report.metrics import recall_in_bins
from arcsift.report.summary import share_of, write_page, write_summary
from arcsift.seeds import stream
from arcsift.settings import Settings
from arcsift.tables import Field, build_table, write_table
from arcsift.tasks.search.finders import PARTS, Finders, load_finders
from arcsift.tasks.train.patches import Patch, survey_patches
from arcsift.tasks.train.real_sky import Sky, open_patch

HOST_APERTURE_ARCSEC = 2.0
FIELDS = (
    Field("image", str, None, "The image that it was put into"),
    Field("x", float, "pix", "Zero-based column"),
    Field("y", float, "pix", "Zero-based row"),
    Field("ra", float, "deg", "ICRS right ascension"),
    Field("dec", float, "deg", "ICRS declination"),
    Field("einstein_radius", float, "arcsec", "Of the injected lens"),
    Field("snr", float, None, "Arc S/N"),
    Field(
        "arc_mag", float, "mag", "Of the arcs in the middle band: AB if the header has a zero point, else instrumental"
    ),
    Field("host_mag", float, "mag", f"Of the host, as arc_mag, within {HOST_APERTURE_ARCSEC}″ of its centre"),
    Field("is_ab", bool, None, "Whether the magnitudes are AB"),
    Field("seeing", float, "arcsec", "FWHM of the PSF, as measured around the host"),
    Field("detector", float, None, "The best score of a candidate on it that the image alone does not give; 0 if none"),
    Field("arcs", float, None, "The same for the arc finder"),
)
EDGES = {
    "einstein_radius": 0.1 * 2 ** np.arange(0, 7.1, 0.5),
    "snr": 2 ** np.arange(3, 8.1, 0.5),
    "arc_mag": np.arange(-60, 60, 0.5),
}


def _best_scores(candidates: Sequence[Candidate], arcs: Sequence[Arc], lens: TrueLens) -> np.ndarray:
    on_lens = [
        each.score
        for each in candidates
        if np.hypot(each.x - lens.x, each.y - lens.y) < max(lens.einstein_radius_px, 4)
    ]
    on_arcs = [arc.score for arc, share in zip(arcs, shares(arcs, true_arcs([lens])).sum(axis=1)) if share >= 0.5]
    return np.array([max(on_lens, default=0.0), max(on_arcs, default=0.0)])


def _injection_row(sky: Sky, lens: TrueLens) -> dict:
    scale, (x, y) = sky.frame.source.pixel_scale, np.add((lens.x, lens.y), sky.corner)
    host = circle_fluxes(sky.frame, lens.x, lens.y, HOST_APERTURE_ARCSEC / scale)
    row = {"x": x, "y": y, "snr": lens.snr, "is_ab": sky.zero_point is not None}
    for name, flux in (("arc_mag", lens.facts["arc_flux"]), ("host_mag", host[len(host) // 2])):
        row[name] = (sky.zero_point or 0) - 2.5 * np.log10(flux) if flux > 0 else None
    if sky.wcs:
        row |= compasses(sky.wcs, [x], [y])[0]._asdict()
    return row | {"einstein_radius": lens.einstein_radius_px * scale, "seeing": sky.conditions.fwhm_px * scale}


def trials_in(
    rng: np.random.Generator, finders: Finders, patch: Patch, count: int, stamps: Path | None
) -> tuple[list[dict], list[list[float]]]:
    """A row for each injection, and each finder's scores in the untouched patch, away from known lenses.

    Lenses go in one at a time, and the whole patch is searched again for each, so that one cannot hide another.
    """
    rows = []
    with OpenFiles() as files:
        sky = open_patch(patch, files)
        if not sky.frame.valid.any():
            return [], [[], []]
        before = finders.candidates(sky.frame, patch.box), finders.arcs(sky.frame, patch.box)
        for made in filter(None, (sky.injected(rng, stamps) for _ in range(count))):
            pixels, lens = made
            frame = read_frame(pixels, patch.box)
            scores = _best_scores(finders.candidates(frame, patch.box), finders.arcs(frame, patch.box), lens)
            # A host that is listed with or without arcs says nothing about whether arcs are found.
            if (_best_scores(*before, lens) >= 0.5).any():
                continue
            rows.append(
                _injection_row(sky, lens) | {"image": patch.image.name, "detector": scores[0], "arcs": scores[1]}
            )
    return rows, [[each.score for each in found if sky.is_clear(each.x, each.y)] for found in before]


def spread(rng: np.random.Generator, patches: Sequence[Patch], total: int) -> np.ndarray:
    """How many of `total` go to each patch, by its number of chosen hosts, or else by area."""
    shares = np.array([patch.box.area if patch.hosts is None else len(patch.hosts) for patch in patches], float)
    return rng.multinomial(total, shares / max(shares.sum(), 1))


def _job(settings: Settings, job: tuple[int, Patch, int]) -> list[dict]:
    number, patch, count = job
    rng = stream(settings.seed, "completeness", number)
    return trials_in(rng, load_finders(settings.search), patch, count, settings.mock.source_stamps)[0]


def completeness(settings: Settings, out: Path, cores: int) -> None:
    assert settings.images
    patches = survey_patches(settings, settings.images, cores)
    counts = spread(stream(settings.seed, "completeness shares"), patches, settings.tuning.trials)
    # A patch with many trials is divided, so that a single image also uses every core.
    work = [(patch, min(left, 50)) for patch, count in zip(patches, counts) for left in range(count, 0, -50)]
    jobs = [(number, *item) for number, item in enumerate(work)]
    table = build_table(
        FIELDS,
        (row for rows in run_jobs(partial(_job, settings), jobs, cores=cores, label="injecting") for row in rows),
    )
    if not len(table):
        raise InputError(f"{settings.images}: no galaxy there is bright and extended enough to put arcs around")
    write_table(table, out / "injections.ecsv")
    summary, names = [], {"detector": "the detector", "arcs": "the arc finder"}
    for finder in PARTS[settings.search.finder]:
        found = np.asarray(table[finder]) >= max(settings.search.min_score, 1e-9)
        # AB and instrumental magnitudes cannot share an axis.
        among = {name: np.asarray(table["is_ab"] | ~table["is_ab"].any()) | (name != "arc_mag") for name in EDGES}
        bins = Table(
            [
                row
                for name, edges in EDGES.items()
                for row in recall_in_bins(name, np.asarray(table[name])[among[name]], found[among[name]], edges)
            ]
        )
        figures.save(figures.recall_bins(bins), out / f"recall_{finder}", bins)
        bright = np.asarray(table["snr"]) >= settings.sample.min_arc_snr
        summary.append(share_of(f"Recall of {names[finder]}, all injections", int(found.sum()), len(found)))
        summary.append(
            share_of(
                f"Recall of {names[finder]}, arc S/N ≥ {settings.sample.min_arc_snr:g}",
                int(found[bright].sum()),
                int(bright.sum()),
            )
        )
    write_summary(summary, out)
    write_page(
        out / "report.html",
        "Completeness",
        [("Injected lenses", out)],
        settings.model_dump_json(indent=1, include={"seed", "images", "search", "tuning"}),
    )
