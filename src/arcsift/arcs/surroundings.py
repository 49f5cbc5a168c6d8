"""What lies around a ridge. Arcs run across the direction of the nearby galaxies; spikes point at stars."""

import numpy as np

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


def context_features(
    middles: np.ndarray,
    tangents: np.ndarray,
    lengths: np.ndarray,
    turns: np.ndarray,
    heights: np.ndarray,
    light: np.ndarray,
) -> np.ndarray:
    """The values of CONTEXT_FEATURES for each ridge. Light stands in for mass, with bright pixels capped."""
    places, values = bright_cells(light)
    mass = np.log(values)
    rows = []
    for middle, tangent, length, turn, height in zip(
        *(each.tolist() for each in (middles, tangents, lengths, turns, heights))
    ):
        # In the ridge's own frame, it runs along x and bends towards +y.
        offset = (places - middle) * tangent.conjugate()
        x, y = offset.real, offset.imag * (1 if turn >= 0 else -1)
        r2 = x * x + y * y + 1
        outside = mass * ((np.abs(y - abs(turn) / length * x * x / 2) > 6) | (np.abs(x) > length / 2 + 5))
        tangential = (y * y - x * x) / r2
        near, wide = outside / (r2 + 100) * np.exp(-r2 / 3200), outside / (r2 + 2500)
        near_sum, wide_sum = near.sum() + 2e-3, wide.sum() + 2e-3
        side = y / np.sqrt(r2) * min(abs(turn) * 3, 1)
        radius = min(length / max(abs(turn), 1e-3), 1e4)
        at_centre = np.exp(-(x * x + (y - radius) ** 2) / (2 * (4 + 0.25 * radius) ** 2))
        inside = (x * x + (y - radius) ** 2 < (radius - 4) ** 2) & (r2 < 4 * length**2)
        in_line = (np.abs(y) < 4 + 0.06 * np.abs(x)) & (np.abs(x) > 0.3 * length)
        others = middles - middle
        nearby = np.sqrt(lengths) * np.exp(-(np.abs(others) ** 2) / (2 * 70**2)) * (others != 0)
        rows.append(
            [
                near @ tangential / near_sum,
                wide @ tangential / wide_sum,
                np.log(near_sum),
                np.log(wide_sum),
                near @ side / near_sum,
                wide @ side / wide_sum,
                np.log1p((values * at_centre).max(initial=0) / height) * (radius < 300),
                np.log1p(values[inside].max(initial=0) / height),
                np.log1p((values / (1 + r2 / (length + 20) ** 2))[in_line].max(initial=0) / height),
                nearby @ (tangents**2 * np.conj(tangent**2)).real / (nearby.sum() + 3),
                np.log1p(nearby.sum()),
            ]
        )
    return np.array(rows).reshape(-1, len(CONTEXT_FEATURES))
