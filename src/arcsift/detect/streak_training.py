"""Training the streak screen."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from arcsift.detect.focus import FIRST_ERROR, fit_with_focus
from arcsift.detect.streak_examples import StreakExample
from arcsift.detect.streak_screen import StreakScreen, as_tensors
from arcsift.training import Curve, Run, device, mixed_precision

BATCH_SIZE = 128
# Of a streak's turn, zoom and shift, its contrast, and the logarithm of its distance.
POSE_SCATTER, CONTRAST_SCATTER, DISTANCE_SCATTER = (0.06, 0.05, 0.03, 0.03), 0.07, 0.05


def _varied(planes: torch.Tensor) -> torch.Tensor:
    """Half are mirrored, and all are moved a little. Taking the nearest pixel leaves the noise as it is."""
    count = len(planes)
    turn, zoom, x, y = torch.tensor(POSE_SCATTER)[:, None] * torch.randn(4, count)
    cos, sin, mirror = zoom.exp() * turn.cos(), zoom.exp() * turn.sin(), 2 * torch.randint(2, (count,)) - 1
    matrices = torch.stack([cos, -sin, x, mirror * sin, mirror * cos, y], dim=1).reshape(count, 2, 3).to(device())
    grid = functional.affine_grid(matrices, list(planes.shape), align_corners=False)
    moved = functional.grid_sample(planes, grid, "nearest", "reflection", align_corners=False)
    return moved * torch.exp(CONTRAST_SCATTER * torch.randn(count, 1, 1, 1)).to(device())


def train_streak_screen(examples: Sequence[StreakExample], bands: int, run: Run) -> tuple[StreakScreen, Curve]:
    torch.manual_seed(run.seed)
    network, is_arc = StreakScreen(bands).to(device()), np.array([each.is_arc for each in examples])

    def logits_of(_: np.random.Generator, rows: np.ndarray) -> torch.Tensor:
        planes, distances = as_tensors([examples[row].streak for row in rows])
        planes, distances = _varied(planes), distances + DISTANCE_SCATTER * torch.randn_like(distances)
        with mixed_precision():
            return network(planes, distances).float()

    errors = np.full(len(examples), FIRST_ERROR)
    return network, fit_with_focus(network, logits_of, is_arc, errors, run, batch_size=BATCH_SIZE)
