"""Training the detector on examples."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch.nn import functional

from arcsift.detect.examples import Example
from arcsift.detect.focus import LENS_SHARE, fit_with_focus
from arcsift.detect.network import Detector, sample_for
from arcsift.detect.scoring import first_logits
from arcsift.detect.screen import Screen

# isort: split
from mmdet.structures.mask import BitmapMasks
from mmengine.structures import InstanceData

from arcsift.detect.views import stacked
from arcsift.detect.windows import PLANES
from arcsift.training import Curve, Losses, Run, device, fit, mixed_precision

HARD_SHARE = 0.1
MOST_MINED = {"cpu": 160_000, "cuda": 2_000_000}
CONTRAST_SCATTER = 0.07
WITHOUT_BANDS_SHARE = 0.12
SCREEN_RATE = 2.0
MOST_MASKS = 12
HELD_OUT_WINDOWS = 512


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
    plain = plain[:: 1 + len(plain) // (MOST_MINED[device().type] // (1 if detector.screen else 10))]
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
    """Examples from each pool in its share, in random order."""
    pools = [pool for pool in pools if len(pool.examples)]
    edges = np.cumsum([pool.share for pool in pools])
    chosen = np.searchsorted(edges[:-1], edges[-1] * (rng.permutation(size) + rng.random()) / size)
    rows = rng.integers(np.array([len(pool.examples) for pool in pools])[chosen])
    return [pools[n].examples[row] for n, row in zip(chosen.tolist(), rows.tolist())]


def _batch(
    rng: np.random.Generator,
    detector: Detector,
    examples: Sequence[Example],
    views: Sequence[np.ndarray],
    without_bands: float = WITHOUT_BANDS_SHARE,
) -> torch.Tensor:
    """Windows vary a little in contrast. Some lose their band planes, so that other instruments can be searched too."""
    batch = torch.from_numpy(stacked(views, detector.planes)).to(device()).float()
    if not detector.settings.has_windows:
        return batch
    gains = np.ones((len(batch), detector.planes, 1, 1), np.float32)
    gains[:, :PLANES] = rng.lognormal(0, CONTRAST_SCATTER, gains[:, :PLANES].shape)
    for n in np.flatnonzero(rng.random(len(batch)) < without_bands).tolist():
        # Where the PSF is unknown, a network that lists unresolved lenses lists compact galaxies too.
        gains[n, PLANES:] = detector.settings.surveys == "many" and examples[n].is_unresolved
    return batch * torch.from_numpy(gains).to(device())


def _lens_loss(logits: torch.Tensor, examples: Sequence[Example]) -> torch.Tensor:
    return functional.binary_cross_entropy_with_logits(
        logits, logits.new_tensor([len(each.boxes) for each in examples])
    )


def _screen_logits(screen: Screen, batch: torch.Tensor) -> torch.Tensor:
    with mixed_precision():
        return screen(batch).float()


def train_screen(detector: Detector, pools: Sequence[Pool], run: Run, held_out: Sequence[Pool] = ()) -> Curve:
    """Train in place, and return the learning curve."""
    screen, size = detector.screen, 2 * detector.settings.batch_size
    assert screen

    def losses_of(pools: Sequence[Pool], size: int, rng: np.random.Generator) -> Losses:
        examples = _drawn(rng, pools, size)
        batch = _batch(rng, detector, examples, [each.view for each in examples])
        return {"screen": _lens_loss(_screen_logits(screen, batch), examples)}

    judged = partial(losses_of, held_out, max(size, HELD_OUT_WINDOWS)) if held_out else None
    return fit(screen, partial(losses_of, pools, size), run, judged)


def refine_screen(
    detector: Detector, examples: Sequence[Example], run: Run, without_bands: float = WITHOUT_BANDS_SHARE
) -> Curve:
    """Train the screen further in place, mostly on the examples that it still gets wrong."""
    screen, is_lens = detector.screen, np.array([len(each.boxes) > 0 for each in examples])
    assert screen

    def logits_of(rng: np.random.Generator, rows: np.ndarray) -> torch.Tensor:
        drawn = [examples[row] for row in rows]
        return _screen_logits(screen, _batch(rng, detector, drawn, [each.view for each in drawn], without_bands))

    errors = np.abs(expit(first_logits(detector, [each.view for each in examples]) - detector.logit_offset) - is_lens)
    return fit_with_focus(screen, logits_of, is_lens, errors, run, batch_size=2 * detector.settings.batch_size)


def train_own_screen(detector: Detector, examples: Sequence[Example], run: Run) -> None:
    """Give a detector for many surveys a copy of its screen, trained further on the examples that have band planes.

    Where there is a loupe, the paper recipe's scenes are left to it. Their lenses look like compact spirals, which the
    screen would then list too.
    """
    known = [each for each in examples if len(each.view) > PLANES]
    if detector.settings.has_loupe:
        known = [each for each in known if each.is_realistic]
    if detector.screen and len({len(each.boxes) > 0 for each in known}) == 2:
        detector.own_screen = deepcopy(detector.screen)
        refine_screen(replace(detector, screen=detector.own_screen), known, run, without_bands=0)


def _mask_rcnn_losses(detector: Detector, pools: Sequence[Pool], rng: np.random.Generator) -> Losses:
    network: Any = detector.network
    examples = _drawn(rng, pools, detector.settings.batch_size)
    count = len(examples)
    if detector.settings.has_windows:
        # Every window teaches what a lens is. The boxes and masks, which cost far more, are taught by a few lenses.
        examples.sort(key=lambda each: not len(each.boxes))
        count = sum(len(each.boxes) for each in examples[:MOST_MASKS])
    marked = [_augmented(rng, each) for each in examples[:count]]
    samples = [sample for _, sample in marked]
    batch = _batch(rng, detector, examples, [view for view, _ in marked] + [each.view for each in examples[count:]])
    batch[count:] = batch[count:].rot90(int(rng.integers(4)), (2, 3)).flip([3] * rng.integers(2))
    with mixed_precision():
        features = network.backbone(batch)
    features = network.neck([level.float() for level in features])
    losses = {}
    if detector.settings.has_windows:
        losses["proposal_loss_cls"] = _lens_loss(network.rpn_head(features)[0], examples)
    if samples:
        # MaskRCNN.loss does the same, but deep-copies every sample, which costs as much as a small backbone.
        features, proposal_cfg = [level[:count] for level in features], network.train_cfg.get("rpn_proposal")
        rpn_losses, proposals = network.rpn_head.loss_and_predict(features, samples, proposal_cfg=proposal_cfg)
        losses |= {f"proposal_{name}": loss for name, loss in rpn_losses.items()}
        losses |= network.roi_head.loss(features, proposals, samples)
    return {
        name: torch.stack(loss).sum() if isinstance(loss, list) else loss
        for name, loss in losses.items()
        if "loss" in name
    }


def train_mask_rcnn(detector: Detector, pools: Sequence[Pool], run: Run, held_out: Sequence[Pool] = ()) -> Curve:
    """Train in place, and return the learning curve."""
    judged = partial(_mask_rcnn_losses, detector, held_out) if held_out else None
    return fit(detector.network, partial(_mask_rcnn_losses, detector, pools), run, judged)


def screen_run(detector: Detector, run: Run) -> Run:
    """The screen's share of the Mask R-CNN's run."""
    return replace(
        run,
        steps=run.steps * detector.settings.screen_steps,
        learning_rate=SCREEN_RATE * run.learning_rate,
        label=f"{run.label}, screen",
        checkpoint=run.checkpoint and run.checkpoint.with_suffix(".screen.pt"),
    )


def train_detector(
    detector: Detector, pools: Sequence[Pool], run: Run, held_out: Sequence[Pool] = ()
) -> dict[str, Curve]:
    """Train both networks in place, and return their learning curves."""
    curves = {"screen": train_screen(detector, pools, screen_run(detector, run), held_out)} if detector.screen else {}
    return curves | {"Mask R-CNN": train_mask_rcnn(detector, pools, run, held_out)}
