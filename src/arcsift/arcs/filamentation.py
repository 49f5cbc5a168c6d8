"""Mediatrix filamentation and its nine features (Bom et al., section 2.3)."""

from dataclasses import dataclass

import numpy as np
from numba import njit

STOP_RATIO = 1.0  # α of equation 4
CONFIDENCE = 1.0  # σ_m of equation 6, px²
# A straight object has its centre of curvature at infinity. Distances are capped at this many lengths.
FARTHEST = 100.0


@dataclass(frozen=True)
class Filament:
    """Lengths are in pixels, and positions are (column, row) in the stamp."""

    points: np.ndarray
    """The Mediatrix points in order along the ridge, from E₁ to E₂."""
    middle: np.ndarray
    """M¹₁, the first Mediatrix point."""
    length: float
    width: float
    radius: float
    """R, from `centre` to `middle`."""
    centre: np.ndarray
    """r₀, where the segments' normals come closest to meeting."""
    circle_centre: np.ndarray
    """r_c, of the circle through E₁, M¹₁ and E₂."""
    features: np.ndarray
    """In the order of the feature columns of `arcs.ecsv`."""


@njit(cache=True)
def _farthest_pair(x: np.ndarray, y: np.ndarray) -> tuple[int, int]:
    """Pixels come row by row, and only the first and last of a row can be extremes."""
    ends = [n for n in range(len(x)) if n in (0, len(x) - 1) or y[n - 1] != y[n] or y[n + 1] != y[n]]
    best, pair = -1.0, (0, 0)
    for a in ends:
        for b in ends:
            if (x[a] - x[b]) ** 2 + (y[a] - y[b]) ** 2 > best:
                best, pair = (x[a] - x[b]) ** 2 + (y[a] - y[b]) ** 2, (a, b)
    return pair


@njit(cache=True)
def _bisect(
    x: np.ndarray, y: np.ndarray, light: np.ndarray, along: np.ndarray, a: np.ndarray, b: np.ndarray
) -> np.ndarray:
    """The ridge's point (x, y, along) on the perpendicular bisector of a and b; NaN if no pixel lies on it.

    It is the brightest pixel, refined by the centroid of those beside it that are over half as bright.
    """
    gap = np.hypot(b[0] - a[0], b[1] - a[1])
    tx, ty, mx, my = (b[0] - a[0]) / gap, (b[1] - a[1]) / gap, (a[0] + b[0]) / 2, (a[1] + b[1]) / 2
    on_line = np.flatnonzero((np.abs((x - mx) * tx + (y - my) * ty) <= 0.5**0.5) & (along >= a[2]) & (along <= b[2]))
    if not len(on_line):
        return np.full(3, np.nan)
    across, values = (y[on_line] - my) * tx - (x[on_line] - mx) * ty, light[on_line]
    order = np.argsort(across)
    across, values = across[order], values[order]
    top = first = last = values.argmax()
    while first > 0 and across[first] - across[first - 1] < 2 and values[first - 1] > values[top] / 2:
        first -= 1
    while last + 1 < len(values) and across[last + 1] - across[last] < 2 and values[last + 1] > values[top] / 2:
        last += 1
    weights = values[first : last + 1] - values[top] / 2
    offset = (weights * across[first : last + 1]).sum() / weights.sum()
    return np.array([mx - offset * ty, my + offset * tx, along[on_line[order[top]]]])


@njit(cache=True)
def _points(
    x: np.ndarray, y: np.ndarray, light: np.ndarray, along: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    points, is_open = [ends[0], ends[1]], [True]
    middle = (ends[0] + ends[1]) / 2
    for level in range(12):
        gaps = [np.hypot(points[n + 1][0] - points[n][0], points[n + 1][1] - points[n][1]) for n in range(len(is_open))]
        width = 4 * len(x) / (np.pi * max(sum(gaps), 1.0))
        grown, still_open = [points[0]], [True for _ in range(0)]
        for n, gap in enumerate(gaps):
            point = np.full(3, np.nan)
            # The first division is always tried: the features are defined on M¹₁.
            if is_open[n] and gap > (max(STOP_RATIO * width, 2.0) if level else 0.0):
                point = _bisect(x, y, light, along, points[n], points[n + 1])
            # A point farther from an end than the ends are from each other lies on another branch of the object.
            if level and np.hypot(point[0] - points[n][0], point[1] - points[n][1]) >= gap:
                point[0] = np.nan
            if np.isnan(point[0]):
                still_open.append(False)
            else:
                grown.append(point)
                still_open.extend([True, True])
                middle = middle if level else point
            grown.append(points[n + 1])
        if len(grown) == len(points):
            break
        points, is_open = grown, still_open
    ridge = np.empty((len(points), 2))
    for n, point in enumerate(points):
        ridge[n] = point[:2]
    return ridge, middle[:2].copy()


@njit(cache=True)
def _measure(x: np.ndarray, y: np.ndarray, ridge: np.ndarray, middle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(L, W, R, r₀, r_c) and the nine features. M(r) is quadratic, so its minimum and region have closed forms."""
    points, m = ridge[:, 0] + 1j * ridge[:, 1], complex(middle[0], middle[1])
    steps = points[1:] - points[:-1]
    length = max(np.abs(steps).sum(), 1.0)
    width, far, count = 4 * len(x) / (np.pi * length), FARTHEST * length, len(steps)
    tangents = np.exp(1j * np.angle(steps))
    # The distance from r to a segment's normal is its tangent's component of (r − midpoint).
    offsets = (np.conj(tangents) * ((points[1:] + points[:-1]) / 2 - m)).real
    spin, pull = (tangents**2).mean(), (tangents * offsets).mean()
    stiff_axis = np.exp(0.5j * np.angle(spin))
    stiff, soft = (1 + abs(spin)) / 2, (1 - abs(spin)) / 2
    local = pull * np.conj(stiff_axis)
    across = min(max(local.imag / soft, -far), far) if soft > 1e-9 else far
    centre = m + stiff_axis * complex(local.real / stiff, across)
    m0 = (((np.conj(tangents) * (centre - m)).real - offsets) ** 2).mean()
    radius = max(abs(centre - m), 0.5)

    a, b = points[0] - m, points[-1] - m
    twice_area = 2 * (np.conj(a) * b).imag
    circle = -1j * (abs(a) ** 2 * b - abs(b) ** 2 * a) / twice_area if abs(twice_area) > 1e-9 else centre - m
    circle *= min(1.0, far / max(abs(circle), 1e-9))
    circle_radius = max(abs(circle), 0.5)
    circle_aperture = 2 * (
        np.arcsin(min(abs(a) / (2 * circle_radius), 1)) + np.arcsin(min(abs(b) / (2 * circle_radius), 1))
    )

    pixels = (x + 1j * y - centre) * np.conj(stiff_axis)
    features = np.array(
        [
            length / width,
            (np.conj(tangents[1:]) * tangents[:-1]).real.sum() / count,
            m0 / length**2,
            length / radius,
            length / radius / max(circle_aperture, 1 / FARTHEST),
            abs(centre - m - circle) / length,
            min(2 * np.sqrt(CONFIDENCE / max(soft, 1e-12)), far) / length,
            np.sqrt(max(1 - soft / stiff, 0.0)),
            (stiff * pixels.real**2 + soft * pixels.imag**2 <= CONFIDENCE).sum() / len(x),
        ]
    )
    return np.array([length, width, radius, centre.real, centre.imag, (m + circle).real, (m + circle).imag]), features


@njit(cache=True)
def _tips(x: np.ndarray, y: np.ndarray, along: np.ndarray) -> np.ndarray:
    """The mean (x, y, position along the ridge) of the pixels at each of its ends."""
    ends = np.empty((2, 3))
    for n, tip in enumerate((along <= along.min() + 0.5, along >= along.max() - 0.5)):
        ends[n] = x[tip].mean(), y[tip].mean(), along[tip].mean()
    return ends


def filament_of(x: np.ndarray, y: np.ndarray, light: np.ndarray, along: np.ndarray | None = None) -> Filament:
    """The filament of pixels (x, y) with positive `light`, listed row by row.

    `along` gives each pixel's position along a ridge already traced. The ends are then the ridge's own, and a
    bisector only meets pixels between its two points, which lets the method follow an arc of more than half a circle.
    """
    if along is None:
        along, picks = np.zeros(len(x)), list(_farthest_pair(x, y))
        ends = np.column_stack([x[picks], y[picks], along[picks]])
    else:
        ends = _tips(x, y, along)
    points, middle = _points(x, y, light, along, ends)
    sizes, features = _measure(x, y, points, middle)
    return Filament(points, middle, *sizes[:3].tolist(), sizes[3:5], sizes[5:], features)  # type: ignore[call-arg]


def mediatrix(stamp: np.ndarray) -> Filament:
    """Decompose the object in a two-dimensional `stamp` into segments along its ridge, and measure it.

    The object is every pixel above zero; it need not be connected. All results are finite: for a straight object,
    the centres of curvature are put 100 lengths away.
    """
    stamp = np.ma.filled(np.ma.asarray(stamp, float), 0)
    if stamp.ndim != 2:
        raise ValueError(f"stamp has {stamp.ndim} dimensions; give one band as a two-dimensional array")
    rows, columns = np.nonzero((stamp > 0) & np.isfinite(stamp))
    if not len(rows):
        raise ValueError("stamp has no pixel above zero; subtract the sky and keep the object's pixels")
    return filament_of(columns.astype(float), rows.astype(float), stamp[rows, columns])


def network_inputs(features: np.ndarray) -> np.ndarray:
    """The nine features (last axis) on scales that a small network can use: most span decades."""
    ratio, coherence, m0, aperture, aperture_ratio, offset, region, eccentricity, overlap = np.moveaxis(features, -1, 0)
    logs = [
        np.log(value) for value in (ratio, m0 + 1e-5, aperture + 0.02, aperture_ratio + 0.02, offset + 0.01, region)
    ]
    return np.stack([logs[0], coherence, *logs[1:], np.log(1.0005 - eccentricity), np.sqrt(overlap)], axis=-1)
