"""What lies around a ridge. Arcs run across the direction of the nearby galaxies; spikes point at stars."""

import cv2
import numpy as np

CONTEXT_FEATURES = (
    "near_tangential", "wide_tangential", "log_near_shear", "log_wide_shear", "near_concave", "wide_concave",
    "log_light_at_centre", "log_light_inside", "log_spike", "neighbour_alignment", "log_neighbours",
)  # fmt: skip
CELL_PX = 6
MOST_CELLS = 500


def bright_cells(light: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions (complex) and mean light of the brightest cells of a coarse grid."""
    size = [max(1, length // CELL_PX) for length in light.shape[::-1]]
    cells = cv2.resize(light, size, interpolation=cv2.INTER_AREA)
    order = np.argsort(-cells, axis=None)[: max(MOST_CELLS, cells.size // 12)]
    rows, columns = np.unravel_index(order, cells.shape)
    x, y = (columns + 0.5) * light.shape[1] / size[0] - 0.5, (rows + 0.5) * light.shape[0] / size[1] - 0.5
    values = cells[rows, columns]
    return (x + 1j * y)[values > 1.5].astype(np.complex64), values[values > 1.5]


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
    for middle, tangent, length, turn, height in zip(middles, tangents, lengths, turns, heights):
        # In the ridge's own frame, it runs along x and bends towards +y.
        offset = (places - middle) * np.conj(tangent)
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
