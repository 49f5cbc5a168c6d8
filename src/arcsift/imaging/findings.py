"""What the two finders report, in the image's pixels, and how repeated reports are merged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from arcsift.imaging.tiles import Box

# Where whole curves are wanted, searches go down to this score.
LOWEST_SCORE = 0.02
SAME_RIDGE_SHARE = 0.4
INNER_SHARE = 0.45
ARC_FEATURES = {
    "length_to_width": "L/W",
    "coherence": "s, the mean product of neighbouring unit normals",
    "m0_over_l2": "M₀/L², how closely the normals meet",
    "aperture": "Δθ = L/R, in radians",
    "aperture_ratio": "Δθ/Δθ_c, against the circle through the ends and the middle",
    "centre_offset": "δr, the distance between the two centres of curvature, over L",
    "region_length": "L_CR/L, the length of the confidence region",
    "region_eccentricity": "e_CR, the eccentricity of the confidence region",
    "region_overlap": "A_CR/A, the share of the object inside the confidence region",
}


def points_along(ridge: np.ndarray) -> np.ndarray:
    """(x, y) about every pixel along a line through these points."""
    run = np.append(0, np.cumsum(np.hypot(*np.diff(ridge, axis=0).T)))
    along = np.linspace(0, run[-1], 2 + int(run[-1]))
    return np.column_stack([np.interp(along, run, axis) for axis in ridge.T])


class Target(NamedTuple):
    """A place that must get a score, and the square around it in which a lens counts as its own."""

    x: float
    y: float
    square: Box


class Verdict(NamedTuple):
    """The best score in a target's square, and where it was given."""

    score: float
    x: float
    y: float


def verdict_on(target: Target, findings: Sequence[Candidate | Arc]) -> Verdict:
    """The best of the findings in the target's square, or a score of 0 if there is none."""
    inside = (Verdict(each.score, each.x, each.y) for each in findings if target.square.holds(each.x, each.y))
    return max(inside, default=Verdict(0.0, target.x, target.y))


@dataclass
class Candidate:
    """A lens system."""

    x: float
    y: float
    score: float
    radius: float
    half_size: float
    """Of its box."""
    mask_points: np.ndarray
    """(x, y) of each cell of its arc mask."""
    mask_step: float

    @property
    def reach(self) -> float:
        """Another report within this distance is of the same lens."""
        return 1.3 * self.half_size + 2 * self.mask_step


@dataclass
class Arc:
    """A single arc, placed at the middle of its ridge."""

    x: float
    y: float
    score: float
    length: float
    width: float
    radius: float
    features: dict[str, float]
    ridge: np.ndarray
    """(x, y) of its Mediatrix points."""
    centre: tuple[float, float]
    """Of curvature."""
    fwhm: float | None = None
    """Of its profile, where that has been fitted."""

    @property
    def bounds(self) -> Box:
        low, high = np.floor(self.ridge.min(axis=0)), np.ceil(self.ridge.max(axis=0) + 1)
        return Box(*np.concatenate([low, high]).astype(int).tolist())

    @property
    def angle(self) -> float:
        """The direction of its middle half, in degrees from the x axis towards the y axis."""
        points = self.points()
        dx, dy = points[-1 - len(points) // 4] - points[len(points) // 4]
        return round(float(np.degrees(np.arctan2(dy, dx))) % 180, 3)

    def points(self) -> np.ndarray:
        return points_along(self.ridge)

    def distance_to(self, x: float, y: float) -> float:
        return float(np.hypot(*(self.points() - (x, y)).T).min())


def survivors(
    points: np.ndarray, scores: np.ndarray, reaches: np.ndarray, groups: Sequence[str] | None = None
) -> list[int]:
    """Indices, best first, of the points that are not a second report of a better one.

    Two points are one object if each lies within the other's reach, or one lies near the middle of the other. So a
    small lens beside a large one is kept. Points of one group do not remove each other.
    """
    if not len(points):
        return []
    tree = KDTree(points)
    group = np.arange(len(points)) if groups is None else np.unique(groups, return_inverse=True)[1]
    is_kept, order = np.zeros(len(points), bool), np.argsort(-scores, kind="stable")
    widest = INNER_SHARE * reaches.max()
    for index in order:
        near = np.array(tree.query_ball_point(points[index], max(reaches[index], widest)), int)
        near = near[is_kept[near] & (group[near] != group[index])]
        smaller, larger = np.minimum(reaches[near], reaches[index]), np.maximum(reaches[near], reaches[index])
        distances = np.linalg.norm(points[near] - points[index], axis=1)
        is_kept[index] = (distances > np.maximum(smaller, INNER_SHARE * larger)).all()
    return order[is_kept[order]].tolist()


def distinct_candidates(candidates: Sequence[Candidate]) -> list[Candidate]:
    """One candidate per lens, best first: a lens is seen in several windows, and in overlapping tiles."""
    points = np.array([(candidate.x, candidate.y) for candidate in candidates])
    scores, reaches = np.array([(candidate.score, candidate.reach) for candidate in candidates]).reshape(-1, 2).T
    return [candidates[index] for index in survivors(points, scores, reaches)]


def distinct_arcs(arcs: Sequence[Arc]) -> list[Arc]:
    """One arc per ridge, best first: a ridge is traced at several widths, and in overlapping tiles."""
    ranked = sorted(arcs, key=lambda arc: -arc.score)
    if not ranked:
        return []
    middles, points = KDTree([(arc.x, arc.y) for arc in ranked]), [arc.points() for arc in ranked]
    rivals: list[set[int]] = [set() for _ in ranked]
    for index, arc in enumerate(ranked):
        ridge, reach = KDTree(points[index]), max(0.7 * arc.width, 3)
        for other in middles.query_ball_point((arc.x, arc.y), 0.7 * arc.length + reach):
            if other != index and np.mean(ridge.query(points[other])[0] < reach) > SAME_RIDGE_SHARE:
                rivals[max(index, other)].add(min(index, other))
    kept: set[int] = set()
    for index, better in enumerate(rivals):
        if not better & kept:
            kept.add(index)
    return [ranked[index] for index in sorted(kept)]
