"""Training the detector on examples."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from arcsift.detect.examples import Example
from arcsift.detect.network import Detector, sample_for

# isort: split
from mmdet.structures.mask import BitmapMasks
from mmengine.structures import InstanceData

from arcsift.training import Losses, Run, device, fit, mixed_precision

LENS_SHARE = 0.4


class Pool(NamedTuple):
    """Examples that together get `share` of the draws."""

    examples: Sequence[Example]
    share: float


def balanced(examples: Sequence[Example], share: float = 1.0) -> list[Pool]:
    """Pools that give lenses a fixed share of the draws, however rare they are."""
    lenses = [example for example in examples if len(example.boxes)]
    plain = [example for example in examples if not len(example.boxes)]
    return [Pool(lenses, share * LENS_SHARE), Pool(plain, share * (1 - LENS_SHARE))]


def _augmented(rng: np.random.Generator, example: Example, is_window: bool) -> tuple[np.ndarray, Any]:
    """The example in one of its eight mirror images and quarter turns."""
    view, boxes = example.view.astype(np.float32), example.boxes.copy()
    side = view.shape[-1]
    masks = np.unpackbits(example.masks, axis=-1, count=side) if len(boxes) else np.empty((0, side, side), np.uint8)
    for axis, (low, high) in ((2, (0, 2)), (1, (1, 3))):
        if rng.random() < 0.5:
            view, masks = np.flip(view, axis), np.flip(masks, axis)
            boxes[:, [low, high]] = side - boxes[:, [high, low]]
    if rng.random() < 0.5:
        view, masks, boxes = view.swapaxes(1, 2), masks.swapaxes(1, 2), boxes[:, [1, 0, 3, 2]]
    if is_window:
        view *= rng.lognormal(0, 0.07, (len(view), 1, 1)).astype(np.float32)
    sample = sample_for(side)
    sample.gt_instances = InstanceData(
        bboxes=torch.from_numpy(boxes).to(device()),
        labels=torch.zeros(len(boxes), dtype=torch.long, device=device()),
        masks=BitmapMasks(np.ascontiguousarray(masks), side, side),
    )
    return view, sample


def train_detector(detector: Detector, pools: Sequence[Pool], run: Run) -> list[dict[str, float]]:
    """Train in place, and return the learning curve."""
    network: Any = detector.network
    pools = [pool for pool in pools if len(pool.examples)]
    shares = np.array([pool.share for pool in pools])
    edges = np.cumsum(shares / shares.sum())
    size, is_window = detector.settings.batch_size, detector.settings.architecture == "compact"

    def losses_of(rng: np.random.Generator) -> Losses:
        drawn = [pools[n].examples for n in np.searchsorted(edges[:-1], (np.arange(size) + rng.random()) / size)]
        views, samples = zip(*(_augmented(rng, pool[rng.integers(len(pool))], is_window) for pool in drawn))
        with mixed_precision():
            features = network.backbone(torch.from_numpy(np.stack(views)).to(device()))
        features = network.neck([level.float() for level in features])
        # MaskRCNN.loss does the same, but deep-copies every sample, which costs as much as a small backbone.
        proposal_cfg = network.train_cfg.get("rpn_proposal")
        rpn_losses, proposals = network.rpn_head.loss_and_predict(features, list(samples), proposal_cfg=proposal_cfg)
        losses = {f"proposal_{name}": loss for name, loss in rpn_losses.items()}
        losses |= network.roi_head.loss(features, proposals, list(samples))
        return {
            name: torch.stack(loss).sum() if isinstance(loss, list) else loss
            for name, loss in losses.items()
            if "loss" in name
        }

    return fit(network, losses_of, run)
