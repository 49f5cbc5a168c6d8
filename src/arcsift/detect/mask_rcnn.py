"""MMDetection's Swin Mask R-CNN: building it, starting it from timm's weights, and its losses and outlines."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file

import arcsift.detect.heads  # noqa: F401  (registers the heads, and prepares MMDetection's import)

# isort: split
from mmdet.models.backbones.swin import swin_converter
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmdet.structures.mask import BitmapMasks
from mmengine import ConfigDict, DefaultScope, MMLogger
from mmengine.structures import InstanceData

from arcsift.detect.configs import Config, compact_config
from arcsift.detect.examples import Batch
from arcsift.detect.window_network import WindowNetwork, lens_loss
from arcsift.detect.windows import PLANES, WINDOW_PX
from arcsift.errors import InputError
from arcsift.training import Losses, mixed_precision

# Boxes and masks cost far more than logits, so only this many lenses of a batch of windows teach them.
MOST_MASKS = 6


class Outline(NamedTuple):
    """One detection, in the pixels of its view. `box` is (x0, y0, x1, y1), with the view's corner at (0, 0)."""

    box: np.ndarray
    mask: np.ndarray
    score: float


def build(config: Config) -> Any:
    with DefaultScope.overwrite_default_scope("mmdet"):
        return MODELS.build(ConfigDict(config))


def _from_timm(weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """timm's Swin under MMDetection's names. timm merges patches at the start of a stage, MMDetection at the end."""
    if "layers.0.downsample.norm.weight" not in weights:
        weights = {
            re.sub(r"layers\.(\d)(?=\.downsample)", lambda match: f"layers.{int(match[1]) - 1}", name): value
            for name, value in weights.items()
        }
    return {name.removeprefix("backbone."): value for name, value in swin_converter(weights).items()}


def start_from(network: Any, pretrained: Path) -> None:
    """Give the heads new weights, and the backbone those of Swin-T in the file `pretrained`."""
    MMLogger.get_current_instance().setLevel("ERROR")
    network.init_weights()
    own = network.backbone.state_dict()
    weights = {name: value for name, value in _from_timm(load_file(pretrained)).items() if name in own}
    lacking = [name for name in own if name not in weights and not re.match(r"norm\d|.*position_index", name)]
    stem = "patch_embed.projection.weight"
    if lacking or any(value.shape != own[name].shape for name, value in weights.items() if name != stem):
        raise InputError(f"{pretrained}: these are not the weights of timm's swin_tiny_patch4_window7_224")
    # Spread the red, green and blue filters over however many inputs there are, bluest first, keeping their sum.
    channels = own[stem].shape[1]
    weights[stem] = weights[stem][:, torch.linspace(2, 0, channels).round().long()] * 3 / channels
    network.backbone.load_state_dict(weights, strict=False)


def sample_for(side: int) -> DetDataSample:
    shape = (side, side)
    return DetDataSample(metainfo={"img_shape": shape, "ori_shape": shape, "pad_shape": shape, "scale_factor": (1, 1)})


def outlines(network: Any, views: torch.Tensor) -> list[list[Outline]]:
    """What the network detects in each view."""
    features, samples = network.extract_feat(views), [sample_for(views.shape[-1]) for _ in views]
    return [
        list(map(Outline, found.bboxes.cpu().numpy(), found.masks.cpu().numpy(), found.scores.tolist(), strict=True))
        for found in network.roi_head.predict(features, network.rpn_head.predict(features, samples), samples)
    ]


def outline_losses(
    network: Any, features: tuple[torch.Tensor, ...], batch: Batch, rows: list[int]
) -> tuple[Losses, list[InstanceData]]:
    """MMDetection's losses on these rows of the batch, and each row's proposals.

    MaskRCNN.loss does the same, but deep-copies every sample, which costs as much as a small backbone.
    """
    side, samples = batch.views.shape[-1], []
    for row in rows:
        samples.append(sample_for(side))
        samples[-1].gt_instances = InstanceData(
            bboxes=batch.boxes[row],
            labels=torch.zeros(len(batch.boxes[row]), dtype=torch.long, device=batch.views.device),
            masks=BitmapMasks(batch.masks[row], side, side),
        )
    chosen, proposal_cfg = [level[rows] for level in features], network.train_cfg.get("rpn_proposal")
    proposal_losses, proposals = network.rpn_head.loss_and_predict(chosen, samples, proposal_cfg=proposal_cfg)
    losses = {f"proposal_{name}": loss for name, loss in proposal_losses.items()}
    # The head renames a field of the proposals that it is given, so it gets copies.
    losses |= network.roi_head.loss(chosen, [each.clone() for each in proposals], samples)
    summed = {name: torch.stack(loss).sum() if isinstance(loss, list) else loss for name, loss in losses.items()}
    return {name: loss for name, loss in summed.items() if "loss" in name}, proposals


class WindowMaskRcnn(WindowNetwork):
    """The first two stages of Swin-T with one proposal per window.

    A window's logit is the mean of the proposal's objectness, which sees the whole window, and of the box head's
    classifier, which sees the proposed box.
    """

    aperture: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.network = build(compact_config(PLANES))
        # The corners are blanked, so that training can turn a window by any angle.
        line = torch.arange(WINDOW_PX) - (WINDOW_PX - 1) / 2
        self.register_buffer("aperture", torch.hypot(line[:, None], line) < WINDOW_PX / 2 + 1, persistent=False)

    def _both_logits(self, features: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, torch.Tensor]:
        objectness, boxes = self.network.rpn_head.boxes(features)
        regions = torch.column_stack([torch.arange(len(boxes), device=boxes.device), boxes])
        head = self.network.roi_head
        lens, background = head.bbox_head(head.bbox_roi_extractor(features[:1], regions))[0].T
        return objectness, lens - background

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return torch.stack(self._both_logits(self.network.extract_feat(windows * self.aperture))).mean(dim=0)

    def outlines(self, windows: torch.Tensor) -> list[Outline]:
        return [outline for (outline,) in outlines(self.network, windows * self.aperture)]

    def losses(self, batch: Batch) -> tuple[torch.Tensor, Losses]:
        with mixed_precision():
            levels = self.network.backbone(batch.views * self.aperture)
        features = self.network.neck([level.float() for level in levels])
        objectness, classes = self._both_logits(features)
        rows = [row for row, boxes in enumerate(batch.boxes) if len(boxes)][:MOST_MASKS]
        losses = outline_losses(self.network, features, batch, rows)[0] if rows else {}
        # These replace the classifier's loss on the outlined windows, which are all lenses.
        losses |= {"proposal_loss_cls": lens_loss(objectness, batch), "loss_cls": lens_loss(classes, batch)}
        return (objectness + classes) / 2, losses
