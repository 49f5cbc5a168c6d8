"""Choosing a detector and its threshold on validation tiles, and measuring it on test tiles and lens-free sky."""

import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from astropy.table import Table, vstack
from scipy.special import expit, logit

from arcsift import models
from arcsift.mock.observation import draw_scene, instrument_of, observe
from arcsift.parallel import run_jobs
from arcsift.report import figures
from arcsift.report.metrics import count_interval, match, recall_in_bins
from arcsift.report.summary import figure_row, share_of, write_summary
from arcsift.seeds import stream
from arcsift.settings import SearchSettings, Settings
from arcsift.tables import read_table, write_table
from arcsift.tasks.finders import load_finders
from arcsift.tasks.search import search

LOWEST_SCORE = 0.02
# The difference of two APs scatters by about this much over the root of the number of lenses.
AP_SCATTER = 0.4
IOUS = np.arange(10) / 10
RECALLS = np.linspace(0, 1, 101)
BINS = {"snr": 2.0 ** np.arange(1, 12), "einstein_radius": np.array([0.025, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 13, 40])}
PAPER_BOX_PX = 50

Files = Sequence[Path]


def _open_search(settings: Settings, model: Path) -> SearchSettings:
    tiling = settings.search.model_dump(include={"tile_px", "overlap_px"})
    return SearchSettings(finder="detector", model=model, min_score=LOWEST_SCORE, **tiling)


def search_tiles(settings: Settings, tiles: Path, model: Path, out: Path, cores: int) -> None:
    """The ordinary search, down to low scores so that whole curves can be drawn."""
    search([tiles], out, _open_search(settings, model), cores=cores)


def _blank_tile(settings: Settings, model: Path, number: int) -> tuple[list[float], float]:
    rng, mock = stream(settings.seed, "blank", number), settings.mock.model_copy(update={"lenses_per_arcmin2": 0})
    seen = observe(rng, draw_scene(rng, mock, instrument_of(mock)))
    candidates, _ = load_finders(_open_search(settings, model)).run(seen.pixels)
    return [candidate.score for candidate in candidates], seen.scene.area_arcmin2 / 3600


def search_blank_sky(settings: Settings, numbers: range, model: Path, out: Path, cores: int) -> None:
    """Draw lens-free tiles, search them in memory, and keep only the scores."""
    tiles = list(run_jobs(partial(_blank_tile, settings, model), numbers, cores=cores, label="lens-free tiles"))
    table = Table({"score": np.array([score for scores, _ in tiles for score in scores], float)})
    table.meta["area_deg2"] = float(sum(area for _, area in tiles))
    write_table(table, out)


def _gathered(files: Files) -> Table:
    tables = [read_table(path) for path in files]
    for table in tables:
        if "image" in table.colnames:
            table["image"] = np.array([Path(name).name for name in table["image"]], str)
    return vstack(tables, metadata_conflicts="silent")


def _thresholds(settings: Settings, truth: Files, candidates: Mapping[str, Files]) -> dict[str, tuple[float, float]]:
    """Each variant's validation AP, and the network output at which it has the wanted precision there."""
    results = {}
    for variant, files in candidates.items():
        matches = match(_gathered(files), _gathered(truth), min_snr=settings.sample.min_arc_snr)
        results[variant] = (
            matches.average_precision(),
            settings.detector.threshold or matches.threshold_for(settings.sample.precision),
        )
    return results


def choose(settings: Settings, truth: Files, candidates: Mapping[str, Files], variants: Path, out: Path) -> None:
    """Put the better variant into the model folder. Restoration must gain more validation AP than chance gives."""
    results = _thresholds(settings, truth, candidates)
    least_gain = AP_SCATTER / np.sqrt(max((_gathered(truth)["snr"] >= settings.sample.min_arc_snr).sum(), 1))
    helps = "restored" in results and results["restored"][0] > results["noisy"][0] + least_gain
    chosen = "restored" if helps else "noisy"
    shutil.rmtree(out / "restore", ignore_errors=True)
    for part in ("restore", "detector") if chosen == "restored" else ("detector",):
        shutil.copytree(
            variants / chosen / part, out / part, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "curve.ecsv")
        )
    description = models.load_description(out / "detector", "detector")
    description["logit_offset"] = round(-float(logit(np.clip(results[chosen][1], 1e-6, 1 - 1e-6))), 4)
    description["validation"] = {
        name: {"ap": round(ap, 4), "threshold": float(at)} for name, (ap, at) in results.items()
    }
    models.save_description(out / "detector", description)


def _rescored(table: Table, threshold: float) -> Table:
    table["score"] = expit(logit(table["score"]) - logit(threshold))
    return table


def _headlines(settings: Settings, candidates: Table, truth: Table) -> list[dict]:
    rows: list[dict] = []
    snr, precision = settings.sample.min_arc_snr, settings.sample.precision
    for name, min_snr, min_iou in (
        (f"arc S/N ≥ {snr:g}", snr, 0.0),
        ("all lenses", 0.0, 0.0),
        (f"arc S/N ≥ {snr:g}, IoU 0.5", snr, 0.5),
    ):
        matches = match(candidates, truth, min_iou=min_iou, min_snr=min_snr)
        true, false, _ = matches.counts(0.5)
        published = ("0.90 without noise", "0.98 without noise, 0.80 with") if not rows else ("", "")
        rows += [
            figure_row(f"AP, {name}", matches.average_precision(), f"{matches.lenses} lenses"),
            share_of(
                f"Recall at the threshold for validation precision {precision:g}, {name}",
                true,
                matches.lenses,
                published[0],
            ),
            share_of(f"Precision at that threshold, {name}", true, true + false, published[1]),
        ]
    matches = match(candidates, truth, min_snr=snr)
    found, is_large = matches.lens_scores >= 0.5, 2 * np.asarray(truth["half_size"]) > PAPER_BOX_PX
    for name, group in (
        ("wider than 50 px", is_large),
        ("up to 50 px", ~is_large),
        ("with θE ≥ 0.2″", truth["einstein_radius"] >= 0.2),
    ):
        rows.append(
            share_of(
                f"Recall of lenses {name}, arc S/N ≥ {snr:g}",
                found[group & matches.counted].sum(),
                (group & matches.counted).sum(),
            )
        )
    return rows


def evaluate(
    settings: Settings,
    truth_files: Files,
    candidates: Mapping[str, Files],
    blank: Mapping[str, Files],
    variants: Path,
    model: Path,
    out: Path,
) -> None:
    description, truth, snr = (
        models.load_description(model, "detector"),
        _gathered(truth_files),
        settings.sample.min_arc_snr,
    )
    chosen = "restored" if description["restored"] else "noisy"
    thresholds = {
        variant: np.clip(values["threshold"], 1e-6, 1 - 1e-6) for variant, values in description["validation"].items()
    }
    found = {variant: _rescored(_gathered(files), thresholds[variant]) for variant, files in candidates.items()}
    summary = _headlines(settings, found[chosen], truth)
    for variant, files in blank.items():
        area = sum(read_table(path).meta["area_deg2"] for path in files)
        false = int((_gathered(files)["score"] >= thresholds[variant]).sum())
        low, high = count_interval(false)
        name = f"{variant} images" + " (chosen)" * (variant == chosen)
        summary += [
            figure_row(f"Validation AP on {name}", description["validation"][variant]["ap"]),
            figure_row(f"Test AP on {name}", match(found[variant], truth, min_snr=snr).average_precision()),
            figure_row(
                f"False candidates per deg² on {name}",
                false / area,
                f"{false} in {area:.3g} deg²; {low / area:.0f} to {high / area:.0f}",
            ),
        ]
    table = vstack(
        [
            Table(
                {
                    "variant": [variant] * 101,
                    "iou": [iou] * 101,
                    "recall": RECALLS,
                    "precision": match(rows, truth, min_iou=iou, min_snr=snr).precision_at(RECALLS),
                }
            )
            for variant, rows in found.items()
            for iou in IOUS
        ]
    )
    figures.save(figures.precision_recall(table), out / "precision_recall", table)
    matches = match(found[chosen], truth, min_snr=snr)
    table = Table(
        [{"threshold": at} | dict(zip(("true", "false", "missed"), matches.counts(at))) for at in (0.0, 0.5, 0.9)]
    )
    figures.save(figures.confusion(table), out / "confusion", table)
    listed, everything = matches.lens_scores >= 0.5, np.ones(len(truth), bool)
    rows = [
        row
        for name, among in (("snr", everything), ("einstein_radius", matches.counted))
        for row in recall_in_bins(name, np.asarray(truth[name])[among], listed[among], BINS[name])
    ]
    if rows:
        figures.save(figures.recall_bins(Table(rows)), out / "recall", Table(rows))
    curves = {
        f"{path.parent.name}, {path.parent.parent.name}": path
        for name in found
        for path in sorted(variants.glob(f"{name}/*/curve.ecsv"))
    }
    table = Table(
        [
            {"network": name, "step": row["step"], "loss": row["loss"]}
            for name, path in curves.items()
            for row in read_table(path)
        ]
    )
    figures.save(figures.learning_curves(table), out / "learning_curves", table)
    write_summary(summary, out)
