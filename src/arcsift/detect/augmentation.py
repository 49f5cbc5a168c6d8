"""Training batches, in which each example is seen in a new pose."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from arcsift.detect.examples import LENS_KINDS, Batch, Example
from arcsift.training import device

# The other windows are only mirrored and turned by quarters, which leaves their noise as a search sees it.
RESAMPLED_SHARE = 0.7
ZOOM_SCATTER, CONTRAST_SCATTER = 0.08, 0.08


def _poses(rng: np.random.Generator, is_free: np.ndarray) -> np.ndarray:
    """Matrices from a posed view's coordinates to the example's, both about the centre."""
    count = len(is_free)
    turn = np.pi / 2 * (rng.integers(4, size=count) + is_free * rng.random(count))
    zoom, mirror = rng.lognormal(0, ZOOM_SCATTER * is_free), rng.choice([-1, 1], count)
    cos, sin = zoom * np.cos(turn), zoom * np.sin(turn)
    return np.stack([cos, -sin, mirror * sin, mirror * cos], axis=1).reshape(count, 2, 2)


def _posed(planes: torch.Tensor, poses: np.ndarray, mode: str) -> torch.Tensor:
    affine = torch.from_numpy(np.pad(poses, ((0, 0), (0, 0), (0, 1)))).to(planes)
    grid = functional.affine_grid(affine, list(planes.shape), align_corners=False)
    return functional.grid_sample(planes, grid, mode, align_corners=False)


def _posed_outlines(example: Example, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Boxes and masks. A box stays a square about its lens, and grows or shrinks as its arcs' extent does."""
    side = example.view.shape[-1]
    if not len(example.boxes):
        return example.boxes.copy(), np.empty((0, side, side), np.uint8)
    masks, forwards, boxes = np.unpackbits(example.masks, axis=-1, count=side), np.linalg.inv(pose).T, []
    for box, mask in zip(example.boxes, masks):
        centre = (box[:2] + box[2:]) / 2
        offsets = np.argwhere(mask)[:, ::-1] + 0.5 - centre
        before, after = (np.abs(each).max(initial=0) + 0.5 for each in (offsets, offsets @ forwards))
        half, centre = (box[2] - box[0]) / 2 * after / before, (centre - side / 2) @ forwards + side / 2
        boxes.append([*(centre - half), *(centre + half)])
    posed = _posed(torch.from_numpy(masks)[None].float(), pose[None], "nearest")[0]
    return np.array(boxes, np.float32), posed.byte().numpy()


def posed_batch(
    rng: np.random.Generator, examples: Sequence[Example], *, are_windows: bool, with_outlines: bool
) -> Batch:
    """Any view is mirrored and turned by quarters. Windows are also turned freely, zoomed, and changed in contrast."""
    views = torch.from_numpy(np.stack([example.view for example in examples])).to(device()).float()
    poses = _poses(rng, are_windows & (rng.random(len(examples)) < RESAMPLED_SHARE))
    views = _posed(views, poses, "bicubic" if are_windows else "nearest")
    if are_windows:
        views *= torch.from_numpy(rng.lognormal(0, CONTRAST_SCATTER, (*views.shape[:2], 1, 1))).to(views)
    outlines = list(map(_posed_outlines, examples, poses, strict=True)) if with_outlines else []
    return Batch(
        views,
        torch.tensor([example.kind in LENS_KINDS for example in examples], device=device()),
        [torch.from_numpy(boxes).to(device()) for boxes, _ in outlines],
        [masks for _, masks in outlines],
    )
