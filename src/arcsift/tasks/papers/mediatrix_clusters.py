"""The Mediatrix paper's section 4: arcs in clusters (Figures 6 to 8), and where each one is lost (Table 2)."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from astropy.table import Table
from scipy.spatial import KDTree

from arcsift.arcs import segmentation
from arcsift.arcs.finder import ArcFinder, find_arcs
from arcsift.arcs.objects import INPUT_SETS, segmented_objects
from arcsift.arcs.truth import true_arcs
from arcsift.imaging.findings import Arc
from arcsift.imaging.frame import read_frame
from arcsift.imaging.resampling import shrink
from arcsift.imaging.stretch import noise_asinh
from arcsift.report import figures
from arcsift.report.summary import claim_row, share_of
from arcsift.seeds import stream
from arcsift.settings import Settings
from arcsift.tasks.evaluate.arc_study import THRESHOLDS
from arcsift.tasks.train import arc_samples
from arcsift.tasks.train.arc_finder import paper_network
from arcsift.tasks.train.traced_clusters import Cluster, traced_clusters

ON_MOCK_ARC_PX = 2.0
SHOWN = 4


def _mock_clusters(settings: Settings) -> Iterator[Cluster]:
    for number in range(settings.arcs.test_scenes):
        pixels, lenses = arc_samples.crowded_scene(settings, "test", number, paper_like=True)
        truth = true_arcs(lenses)
        counted = [arc.pixels.data for arc in truth if arc_samples.is_arc(arc)]
        lensed = np.vstack([np.empty((0, 2)), *(arc.pixels.data for arc in truth)])
        yield Cluster(f"mock {number}", read_frame(pixels), counted, lensed, ON_MOCK_ARC_PX)


def _lie_on(cluster: Cluster, found: list[Arc], places: list[np.ndarray]) -> np.ndarray:
    """(found, place): whether half of the ridge lies on the set of points, or runs along half of its extent."""
    result, ridges = np.zeros((len(found), len(places)), bool), [arc.points() for arc in found]
    for column, tree in enumerate(map(KDTree, places)):
        extent = np.hypot(*(tree.maxes - tree.mins)) + 2 * cluster.reach_px
        on = [(tree.query(ridge)[0] < cluster.reach_px).sum() >= min(len(ridge), extent) / 2 for ridge in ridges]
        result[:, column] = on
    return result


def _counts(on: np.ndarray) -> tuple[int, int]:
    """Arcs found, and false findings, from whether each finding lies on each arc and, last, on any lensed light."""
    return int(on[:, :-1].any(axis=0).sum()), int((~on[:, -1]).sum())


def _losses(cluster: Cluster, offered: list[Arc]) -> dict[str, int]:
    """An arc that is offered to no network was either not detected, or blended or otherwise not preselected."""
    objects, labels, _ = segmentation.segment(cluster.frame)
    is_offered = _lie_on(cluster, offered, cluster.arcs).any(axis=0)
    pixels = (np.rint(arc).astype(int).clip(0, np.array(labels.shape[::-1]) - 1) for arc in cluster.arcs)
    is_detected = np.array([np.mean(labels[arc[:, 1], arc[:, 0]] > 0) >= 0.3 for arc in pixels], bool)
    return {
        "arcs": len(cluster.arcs),
        "not_detected": int((~is_offered & ~is_detected).sum()),
        "blended": int((~is_offered & is_detected).sum()),
        "offered": int(is_offered.sum()),
        "objects": len(objects),
    }


def _draw(cluster: Cluster, listed: dict[str, list[Arc]], stem: Path) -> None:
    light, (height, width) = (
        shrink(cluster.frame.light, max(1, len(cluster.frame.light) / 900)),
        cluster.frame.box.shape,
    )
    figure, axes = figures.panels(2, size=(7, 7 * height / width + 0.4))
    rows = []
    for ax, (method, arcs) in zip(axes, listed.items()):
        ax.imshow(noise_asinh(light), origin="lower", cmap="gray_r", vmin=-0.5, vmax=4.5, extent=(0, width, 0, height))
        for points in cluster.arcs:
            ax.plot(*points[np.hypot(*(points - points.mean(axis=0)).T).argmin()], "o", ms=16, mfc="none", mec="b")
        for arc in arcs:
            ax.plot(*arc.ridge.T + 0.5, color="r", linewidth=0.9)
            rows.append((method, arc.x, arc.y, arc.length, arc.score))
        ax.set(title=f"{cluster.name}, {method} method: listed (red) and true (blue)", xticks=[], yticks=[])
    figures.save(figure, stem, Table(rows=rows or None, names=("method", "x", "y", "length", "score")))


def _draw_sweep(sweep: np.ndarray, totals: tuple[int, int], stem: Path) -> None:
    """`sweep` is (input set, threshold, arcs found and false arcs), out of `totals`. Errors are Poisson's."""
    rows = []
    for input_set, by_threshold in zip("AD", sweep):
        for threshold, counts in zip(THRESHOLDS, by_threshold):
            row = {"input_set": input_set, "trained_on": "pure", "threshold": threshold}
            for name, count, total in zip(("completeness", "false_positives"), counts, totals):
                row |= {name: count / max(total, 1), f"{name}_sd": np.sqrt(count) / max(total, 1)}
                row |= {f"{name}_count": count, f"{name}_total": total}
            rows.append(row)
    figures.save(figures.arc_study(Table(rows), "threshold", "Threshold t"), stem, Table(rows))


def _summary(table: Table) -> list[dict]:
    total = {name: int(table[name].sum()) for name in table.colnames[1:]}
    lost = total["not_detected"] + total["blended"]
    return [
        share_of("Cluster arcs lost before the network", lost, total["arcs"], "15 of 39"),
        share_of("Cluster arcs found, set D at t = −0.75", total["found"], total["arcs"], "16 of 39"),
        share_of("The same, of those that reach the network", total["found"], total["offered"], "16 of 24"),
        share_of("False arcs there, of all detected objects", total["false"], total["objects"], "0.03"),
        share_of("Cluster arcs found by the default method", total["default_found"], total["arcs"]),
        share_of("Its false arcs, of all detected objects", total["default_false"], total["objects"]),
        claim_row(
            "More arcs are lost in segmentation than in the network",
            lost / max(total["arcs"] - total["found"], 1),
            lost > total["offered"] - total["found"],
            "share of the misses",
        ),
    ]


def clusters(settings: Settings, finder: ArcFinder, sample: dict[str, np.ndarray], out: Path) -> list[dict]:
    """Draw the figures, write the table, and return the summary's rows."""
    rng, labels = stream(settings.seed, "cluster networks"), settings.arcs.cluster_labels
    networks = {
        name: paper_network(rng, settings, sample["pure"], sample["non_arcs"], name, settings.arcs.hidden_neurons)
        for name in "ad"
    }
    losses, sweep = [], np.zeros((len(networks), len(THRESHOLDS), 2), int)
    non_arcs = 0
    for number, cluster in enumerate(traced_clusters(labels, settings.search) if labels else _mock_clusters(settings)):
        objects = segmented_objects(cluster.frame)
        responses = [network(objects.inputs[:, INPUT_SETS[name]]) for name, network in networks.items()]
        places = [*cluster.arcs, cluster.lensed]
        on = _lie_on(cluster, objects.arcs, places)
        for counts, response in zip(sweep, responses):
            counts += [_counts(on[response > t]) for t in THRESHOLDS]
        non_arcs += int((~on[:, -1]).sum())
        listed = {
            "paper": [
                replace(arc, score=(r + 1) / 2) for arc, r in zip(objects.arcs, responses[1]) if r > THRESHOLDS[0]
            ],
            "default": find_arcs(finder, cluster.frame, cluster.frame.box, "default", 0.5),
        }
        row: dict = {"cluster": cluster.name} | _losses(cluster, objects.arcs)
        for prefix, arcs in zip(("", "default_"), listed.values()):
            row[f"{prefix}found"], row[f"{prefix}false"] = _counts(_lie_on(cluster, arcs, places))
        losses.append(row)
        if number < SHOWN:
            _draw(cluster, listed, out / f"fig{6 + number // 2}{'ab'[number % 2]}_cluster")
    table = Table(losses)
    figures.save(figures.table_picture(table), out / "table2_losses", table)
    _draw_sweep(sweep, (int(table["offered"].sum()), non_arcs), out / "fig8_thresholds")
    return _summary(table)
