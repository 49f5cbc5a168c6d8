"""What is known about a lens in an image, whether it was simulated, injected or labelled."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from arcsift.imaging.tiles import Box

MASK_LEVEL = 0.15


@dataclass
class TrueLens:
    """Positions are in the image's pixels."""

    x: float
    y: float
    einstein_radius_px: float
    snr: float
    mask_box: Box
    significance: np.ndarray
    """On `mask_box`: the arcs' S/N in each pixel of their mask, and 0 elsewhere."""
    facts: dict[str, Any] = field(default_factory=dict)

    def shifted(self, dx: int, dy: int) -> TrueLens:
        return replace(self, x=self.x + dx, y=self.y + dy, mask_box=self.mask_box.shift(dx, dy))

    @property
    def row(self) -> dict[str, Any]:
        """For a table of truth."""
        return self.facts | {"snr": self.snr, "half_size": self.half_size_px}

    @property
    def mask(self) -> np.ndarray:
        return self.significance > 0

    @property
    def half_size_px(self) -> float:
        """Half the side of the square about the lens's centre that holds the arcs."""
        box = self.mask_box
        return max(self.x - box.x0 + 0.5, box.x1 - 0.5 - self.x, self.y - box.y0 + 0.5, box.y1 - 0.5 - self.y)


def arc_mask(significance: np.ndarray, box: Box) -> tuple[Box, np.ndarray]:
    """The bounding box of the pixels above 15% of the arcs' peak (or 3σ, if lower), and those pixels' values."""
    peak = significance.max()
    mask = significance >= min(MASK_LEVEL * peak, max(3.0, 0.03 * peak))
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    trimmed = Box(*map(int, (box.x0 + columns[0], box.y0 + rows[0], box.x0 + columns[-1] + 1, box.y0 + rows[-1] + 1)))
    return trimmed, (significance * mask)[trimmed.within(box)]
