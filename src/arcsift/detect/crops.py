"""Training the paper's detector on crops around lenses and galaxies, which skips the empty sky that fills a tile.

A step's crops are laid side by side in one picture. Swin's attention then spans as much sky as it does in a search,
where a crop alone would leave its deeper stages looking mostly at padding.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from arcsift.detect.examples import MIN_TRAINING_SNR, Batch, Example, Kind, brighter_sample, outlined
from arcsift.detect.windows import are_finest, place_windows
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import Square
from arcsift.imaging.tiles import Box
from arcsift.imaging.truth import TrueLens
from arcsift.settings import DetectorSettings

# A crop's centre is moved at random by up to this share of its side.
JITTER = 0.1


def crop_examples(
    rng: np.random.Generator,
    frame: Frame,
    view: np.ndarray,
    lenses: Sequence[TrueLens],
    settings: DetectorSettings,
    *,
    most_plain: int,
) -> list[Example]:
    """A crop of the frame's `view` around each lens, and around at most `most_plain` other galaxies.

    A crop is left out if it shows part of another lens, or a lens that is too faint to train on.
    """
    side, squares = settings.crop_px, place_windows(frame)
    assert side
    galaxies = [square for square, is_finest in zip(squares, are_finest(frame, squares)) if is_finest]
    subjects: list[TrueLens | Square] = [*lenses, *brighter_sample(rng, galaxies, most_plain)]
    examples = []
    for subject in subjects:
        corner = np.array([subject.x, subject.y]) + side * (rng.uniform(-JITTER, JITTER, 2) - 0.5)
        x0, y0 = np.clip(corner.round().astype(int), frame.box[:2], np.subtract(frame.box[2:], side)).tolist()
        crop = Box(x0, y0, x0 + side, y0 + side)
        shown = [lens for lens in lenses if min(lens.mask_box.clip(crop).shape) > 0]
        is_whole = all(lens is subject or lens.mask_box.clip(crop) == lens.mask_box for lens in shown)
        if is_whole and all(lens.snr >= MIN_TRAINING_SNR for lens in shown):
            square = Square(x0 + (side - 1) / 2, y0 + (side - 1) / 2, 1.0, side)
            kind = Kind.MOCK_LENS if shown else Kind.MOCK_PLAIN
            examples.append(outlined(view[:, *crop.within(frame.box)], kind, square, shown, settings))
    return examples


def _across(count: int) -> int:
    return math.ceil(math.sqrt(count))


def best_of_each_crop(batch: Batch, boxes: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
    """The best logit of the mosaic's boxes that are centred in each crop. A crop with none gets the worst of all."""
    count, side = len(batch.views), batch.views.shape[-1]
    across = _across(count)
    columns, rows = ((boxes[:, :2] + boxes[:, 2:]) // (2 * side)).long().clamp(0, across - 1).T
    return logits.min().repeat(across**2).scatter_reduce(0, rows * across + columns, logits, "amax")[:count]


def mosaic(batch: Batch, stride: int) -> Batch:
    """The batch's crops as one square view, row by row, with a side that `stride` divides."""
    count, bands, side, _ = batch.views.shape
    across = _across(count)
    full = math.ceil(across * side / stride) * stride
    grid = functional.pad(batch.views, (0, 0, 0, 0, 0, 0, 0, across**2 - count))
    view = grid.reshape(across, across, bands, side, side).permute(2, 0, 3, 1, 4).reshape(1, bands, across * side, -1)
    boxes, masks = [], []
    for number, (own_boxes, own_masks) in enumerate(zip(batch.boxes, batch.masks)):
        y, x = (side * place for place in divmod(number, across))
        boxes.append(own_boxes + own_boxes.new_tensor([x, y, x, y]))
        masks.append(np.pad(own_masks, ((0, 0), (y, full - side - y), (x, full - side - x))))
    view = functional.pad(view, (0, full - across * side) * 2)
    return Batch(view, batch.is_lens.any()[None], [torch.cat(boxes)], [np.concatenate(masks)])
