"""Training the detector on examples."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from arcsift.detect.examples import Example
from arcsift.detect.inference import first_logits
from arcsift.detect.network import Detector, sample_for

# isort: split
from mmdet.structures.mask import BitmapMasks
from mmengine.structures import InstanceData

from arcsift.detect.views import stacked
from arcsift.detect.windows import PLANES
from arcsift.training import Curve, Losses, Run, device, fit, mixed_precision

LENS_SHARE = 0.4
HARD_SHARE = 0.1
MOST_MINED = 160_000
CONTRAST_SCATTER = 0.07
WITHOUT_BANDS_SHARE = 0.12
SCREEN_RATE = 2.0
# Where the PSF is unknown, an unresolved lens should outrank plain galaxies, yet not be listed on that evidence alone.
UNRESOLVED_TARGET = 0.6


class Pool(NamedTuple):
    """Examples that together get `share` of the draws."""

    examples: Sequence[Example]
    share: float


def balanced(examples: Sequence[Example], share: float = 1.0) -> list[Pool]:
    """Pools that give lenses a fixed share of the draws, however rare they are."""
    lenses = [example for example in examples if len(example.boxes)]
    plain = [example for example in examples if not len(example.boxes)]
    return [Pool(lenses, share * LENS_SHARE), Pool(plain, share * (1 - LENS_SHARE))]


def hardest(detector: Detector, plain: Sequence[Example]) -> list[Example]:
    """The lens-free windows that the detector scores highest."""
    plain = plain[:: 1 + len(plain) // (MOST_MINED if detector.screen else MOST_MINED // 10)]
    order = np.argsort(-first_logits(detector, [example.view for example in plain]))
    return [plain[n] for n in order[: int(HARD_SHARE * len(plain))]]


def with_hard_examples(detector: Detector, examples: Sequence[Example], share: float = 1.0) -> list[Pool]:
    """Balanced pools in which the galaxies that the detector now takes for lenses are drawn more often."""
    lenses, plain = balanced(examples, share)
    return [lenses, Pool(plain.examples, 0.6 * plain.share), Pool(hardest(detector, plain.examples), 0.4 * plain.share)]


def _augmented(rng: np.random.Generator, example: Example) -> tuple[np.ndarray, Any]:
    """The example in one of its eight mirror images and quarter turns."""
    view, boxes = example.view, example.boxes.copy()
    side = view.shape[-1]
    masks = np.unpackbits(example.masks, axis=-1, count=side) if len(boxes) else np.empty((0, side, side), np.uint8)
    for axis, (low, high) in ((2, (0, 2)), (1, (1, 3))):
        if rng.random() < 0.5:
            view, masks = np.flip(view, axis), np.flip(masks, axis)
            boxes[:, [low, high]] = side - boxes[:, [high, low]]
    if rng.random() < 0.5:
        view, masks, boxes = view.swapaxes(1, 2), masks.swapaxes(1, 2), boxes[:, [1, 0, 3, 2]]
    sample = sample_for(side)
    sample.gt_instances = InstanceData(
        bboxes=torch.from_numpy(boxes).to(device()),
        labels=torch.zeros(len(boxes), dtype=torch.long, device=device()),
        masks=BitmapMasks(np.ascontiguousarray(masks), side, side),
    )
    return view, sample


def _drawn(rng: np.random.Generator, pools: Sequence[Pool], size: int) -> list[Example]:
    pools = [pool for pool in pools if len(pool.examples)]
    edges = np.cumsum([pool.share for pool in pools])
    chosen = np.searchsorted(edges[:-1], edges[-1] * (np.arange(size) + rng.random()) / size)
    return [pools[n].examples[rng.integers(len(pools[n].examples))] for n in chosen]


def _batch(rng: np.random.Generator, detector: Detector, views: Sequence[np.ndarray]) -> torch.Tensor:
    """Windows vary a little in contrast. Some lose their band planes, so that other instruments can be searched too."""
    batch = stacked(views, detector.planes)
    if detector.settings.has_windows:
        batch[:, :PLANES] *= rng.lognormal(0, CONTRAST_SCATTER, (len(batch), PLANES, 1, 1)).astype(np.float32)
        batch[rng.random(len(batch)) < WITHOUT_BANDS_SHARE, PLANES:] = 0
    return torch.from_numpy(batch).to(device())


def train_screen(detector: Detector, pools: Sequence[Pool], run: Run, held_out: Sequence[Pool] = ()) -> Curve:
    """Train in place, and return the learning curve."""
    screen, for_any_survey = detector.screen, detector.settings.surveys == "many"
    assert screen

    def losses_of(pools: Sequence[Pool], size: int, rng: np.random.Generator) -> Losses:
        examples = _drawn(rng, pools, size)
        logits = screen(_batch(rng, detector, [example.view for example in examples]))
        targets = [UNRESOLVED_TARGET if for_any_survey and each.is_unresolved else len(each.boxes) for each in examples]
        return {"screen": functional.binary_cross_entropy_with_logits(logits, logits.new_tensor(targets))}

    size = 2 * detector.settings.batch_size
    return fit(
        screen, partial(losses_of, pools, size), run, partial(losses_of, held_out, 8 * size) if held_out else None
    )


def train_mask_rcnn(detector: Detector, pools: Sequence[Pool], run: Run, held_out: Sequence[Pool] = ()) -> Curve:
    """Train in place, and return the learning curve."""
    network: Any = detector.network
    if detector.settings.surveys == "many":
        pools = [Pool([each for each in examples if not each.is_unresolved], share) for examples, share in pools]

    def losses_of(pools: Sequence[Pool], rng: np.random.Generator) -> Losses:
        views, samples = zip(*(_augmented(rng, each) for each in _drawn(rng, pools, detector.settings.batch_size)))
        with mixed_precision():
            features = network.backbone(_batch(rng, detector, views))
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

    return fit(network, partial(losses_of, pools), run, partial(losses_of, held_out) if held_out else None)


def train_detector(
    detector: Detector, pools: Sequence[Pool], run: Run, held_out: Sequence[Pool] = ()
) -> dict[str, Curve]:
    """Train both networks in place, and return their learning curves."""
    curves = {}
    if detector.screen:
        own = replace(
            run,
            steps=run.steps * detector.settings.screen_steps,
            learning_rate=SCREEN_RATE * run.learning_rate,
            label=f"{run.label}, screen",
            checkpoint=run.checkpoint and run.checkpoint.with_suffix(".screen.pt"),
        )
        curves["screen"] = train_screen(detector, pools, own, held_out)
    return curves | {"Mask R-CNN": train_mask_rcnn(detector, pools, run, held_out)}
