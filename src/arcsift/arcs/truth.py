"""True single arcs, and which found objects lie on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from arcsift.arcs.filamentation import mediatrix
from arcsift.imaging.findings import Arc
from arcsift.imaging.truth import TrueLens

ON_ARC_PX = 2.0
MIN_TRAINING_RATIO = 4.0
MIN_TRAINING_SNR = 10.0


@dataclass
class TrueArc:
    """One connected image of a lensed source, measured without noise."""

    pixels: KDTree
    snr: float
    length: float
    length_to_width: float

    def share_of(self, arc: Arc) -> float:
        """The share of a found arc's ridge that lies on this one."""
        return float(np.mean(self.pixels.query(arc.points(), distance_upper_bound=ON_ARC_PX)[0] < np.inf))


def true_arcs(lenses: Sequence[TrueLens]) -> list[TrueArc]:
    arcs = []
    for lens in lenses:
        count, labels = cv2.connectedComponents(lens.mask.astype(np.uint8))
        for label in range(1, count):
            light = lens.significance * (labels == label)
            filament = mediatrix(light)
            pixels = KDTree(np.argwhere(labels == label)[:, ::-1] + (lens.mask_box.x0, lens.mask_box.y0))
            arcs.append(TrueArc(pixels, float(np.linalg.norm(light)), filament.length, filament.features[0]))
    return arcs


def shares(found: Sequence[Arc], truth: Sequence[TrueArc]) -> np.ndarray:
    """(found, true): the share of each found ridge that lies on each true arc."""
    result = np.zeros((len(found), len(truth)))
    middles = np.array([(arc.x, arc.y) for arc in found]).reshape(-1, 2)
    reaches = np.array([arc.length / 2 + ON_ARC_PX for arc in found])
    for column, true in enumerate(truth):
        for row in np.flatnonzero(true.pixels.query(middles)[0] < reaches).tolist():
            result[row, column] = true.share_of(found[row])
    return result


def traced(found: Sequence[Arc], truth: Sequence[TrueArc]) -> np.ndarray:
    """(found, true): whether half the ridge lies on the arc or, if it runs on through others, covers half of it."""
    lengths, true_lengths = np.array([arc.length for arc in found])[:, None], np.array([arc.length for arc in truth])
    return shares(found, truth) * lengths >= 0.5 * np.minimum(lengths, true_lengths)


def training_labels(found: Sequence[Arc], truth: Sequence[TrueArc]) -> np.ndarray:
    """1 for a ridge along a clear arc, 0 for one that touches no lensed light, and −1 for the rest."""
    overlap = shares(found, truth)
    is_clear = np.array(
        [arc.length_to_width >= MIN_TRAINING_RATIO and arc.snr >= MIN_TRAINING_SNR for arc in truth], bool
    )
    long_enough = np.array([[arc.length > min(0.35 * true.length, 40) for true in truth] for arc in found], bool)
    along = ((overlap >= 0.5) & is_clear & long_enough.reshape(overlap.shape)).any(axis=1)
    return np.where(along, 1, np.where(overlap.sum(axis=1) < 0.2, 0, -1))
