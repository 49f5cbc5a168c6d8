"""What lies around a ridge. Arcs run across the direction of the nearby galaxies; spikes point at stars."""

import numpy as np
from numba import njit

from arcsift.imaging.resampling import binned

CONTEXT_FEATURES = (
    "near_tangential", "wide_tangential", "log_near_shear", "log_wide_shear", "near_concave", "wide_concave",
    "log_light_at_centre", "log_light_inside", "log_spike", "neighbour_alignment", "log_neighbours",
)  # fmt: skip
CELL_PX = 6
MOST_CELLS = 500


def bright_cells(light: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions (complex) and mean light of the brightest cells of a coarse grid."""
    cells = binned(light, CELL_PX)
    lit = np.flatnonzero(cells > 1.5)
    order = lit[np.argsort(-cells.flat[lit])[: max(MOST_CELLS, cells.size // 12)]]
    y, x = (np.array(np.unravel_index(order, cells.shape)) + 0.5) * CELL_PX - 0.5
    return (x + 1j * y).astype(np.complex64), cells.flat[order]


@njit(cache=True, fastmath=True)
def _light_features(offsets: np.ndarray, values: np.ndarray, length: float, turn: float, height: float) -> np.ndarray:
    """The first nine CONTEXT_FEATURES. Light stands in for mass, with bright cells capped by a logarithm.

    `offsets` place the bright cells in the ridge's own frame, in which it runs along x and bends towards +y.
    """
    radius = min(length / max(turn, 1e-3), 1e4)
    centre_size2 = (4 + 0.25 * radius) ** 2
    # For the near and the wide surroundings: the sum of the weights, and the weighted sums of two directions.
    total, tangential, concave = np.full(2, 2e-3), np.zeros(2), np.zeros(2)
    at_centre = inside = in_line = 0.0
    for offset, value in zip(offsets, values):
        x, y = offset.real, offset.imag
        r2, from_centre2 = x * x + y * y + 1, x * x + (y - radius) ** 2
        if abs(y - turn / length * x * x / 2) > 6 or abs(x) > length / 2 + 5:
            mass = np.log(value)
            near = mass / (r2 + 100) * np.exp(-r2 / 3200) if r2 < 5e4 else 0.0
            for n, weight in enumerate((near, mass / (r2 + 2500))):
                total[n] += weight
                tangential[n] += weight * (y * y - x * x) / r2
                concave[n] += weight * y / np.sqrt(r2) * min(turn * 3, 1)
        if radius < 300 and from_centre2 < 50 * centre_size2:
            at_centre = max(at_centre, value * np.exp(-from_centre2 / (2 * centre_size2)))
        if from_centre2 < (radius - 4) ** 2 and r2 < 4 * length**2:
            inside = max(inside, value)
        if abs(y) < 4 + 0.06 * abs(x) and abs(x) > 0.3 * length:
            in_line = max(in_line, value / (1 + r2 / (length + 20) ** 2))
    brightest = np.log1p(np.array([at_centre, inside, in_line]) / height)
    return np.concatenate((tangential / total, np.log(total), concave / total, brightest))


def context_features(
    middles: np.ndarray,
    tangents: np.ndarray,
    lengths: np.ndarray,
    turns: np.ndarray,
    heights: np.ndarray,
    light: np.ndarray,
) -> np.ndarray:
    """The values of CONTEXT_FEATURES for each ridge."""
    (places, values), rows = bright_cells(light), np.empty((len(middles), len(CONTEXT_FEATURES)))
    root_lengths, orientations = np.sqrt(lengths), tangents**2
    for n, (middle, tangent, turn) in enumerate(zip(middles.tolist(), tangents.tolist(), turns.tolist())):
        offsets = (places - middle) * tangent.conjugate()
        rows[n, :-2] = _light_features(
            offsets if turn >= 0 else offsets.conj(), values, lengths[n], abs(turn), heights[n]
        )
        others = np.abs(middles - middle)
        nearby = root_lengths * np.exp(-(others**2) / (2 * 70**2)) * (others != 0)
        rows[n, -2:] = (nearby @ orientations / orientations[n]).real / (nearby.sum() + 3), np.log1p(nearby.sum())
    return rows
