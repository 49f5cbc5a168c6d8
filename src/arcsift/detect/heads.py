"""The two heads that arcsift adds to MMDetection's."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import nn

import arcsift.detect.mmcv_ops  # noqa: F401

# isort: split
from mmdet.models import StandardRoIHead
from mmdet.models.task_modules import DeltaXYWHBBoxCoder
from mmdet.registry import MODELS
from mmengine.structures import InstanceData

from arcsift.detect.windows import WINDOW_PX

ANCHOR_HALF_PX = 12
BOX_LOSS_WEIGHT = 0.12
# A mask costs far more than a logit, so only this many regions of a training view teach it.
MASKS_PER_VIEW = 2


@MODELS.register_module()
class FewMasksRoIHead(StandardRoIHead):
    """MMDetection's own head, whose mask branch is trained on a random few of each view's positive regions."""

    def mask_loss(self, features: Any, sampled: list[Any], box_features: torch.Tensor, truths: list[Any]) -> Any:
        few = []
        for regions in sampled:
            rows = torch.randperm(len(regions.pos_priors))[:MASKS_PER_VIEW]
            names = "pos_priors", "pos_assigned_gt_inds", "pos_gt_labels"
            few.append(SimpleNamespace(**{name: getattr(regions, name)[rows] for name in names}))
        return super().mask_loss(features, few, box_features, truths)


@MODELS.register_module()
class CentredProposalHead(nn.Module):
    """A region proposal head for windows that are centred on a galaxy: one anchor, and one proposal.

    It reads the whole of the coarsest feature map, and works on all windows of a batch at once.
    """

    def __init__(self, in_channels: int, hidden: int, **_: Any) -> None:
        super().__init__()
        self.coder = DeltaXYWHBBoxCoder(target_stds=(0.3, 0.3, 0.5, 0.5))
        cells = (WINDOW_PX // 8) ** 2
        self.layers = nn.Sequential(
            nn.Flatten(), nn.Linear(in_channels * cells, hidden), nn.GELU(), nn.Linear(hidden, 5)
        )

    def forward(self, features: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Each window's logit, box deltas and anchor."""
        output = self.layers(features[-1]).float()
        anchor = WINDOW_PX / 2 + ANCHOR_HALF_PX * output.new_tensor([-1, -1, 1, 1])
        return output[:, 0], output[:, 1:], anchor.expand(len(output), 4)

    def _decoded(self, deltas: torch.Tensor, anchors: torch.Tensor) -> torch.Tensor:
        return self.coder.decode(anchors, deltas.detach().clamp(-4, 3))

    def boxes(self, features: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, torch.Tensor]:
        """Each window's objectness logit and proposed box."""
        logits, deltas, anchors = self(features)
        return logits, self._decoded(deltas, anchors)

    def loss_and_predict(
        self, features: tuple[torch.Tensor, ...], samples: list[Any], proposal_cfg: Any = None
    ) -> tuple[dict[str, torch.Tensor], list[InstanceData]]:
        """The box loss of windows that each hold a lens."""
        logits, deltas, anchors = self(features)
        targets = self.coder.encode(anchors, torch.cat([sample.gt_instances.bboxes for sample in samples]))
        loss = BOX_LOSS_WEIGHT * (deltas - targets).abs().sum(dim=1).mean()
        return {"loss_bbox": loss}, _proposals(logits, self._decoded(deltas, anchors))

    def predict(
        self, features: tuple[torch.Tensor, ...], samples: list[Any], rescale: bool = False
    ) -> list[InstanceData]:
        return _proposals(*self.boxes(features))


def _proposals(logits: torch.Tensor, boxes: torch.Tensor) -> list[InstanceData]:
    scores = logits.detach().sigmoid()
    return [InstanceData(bboxes=box, scores=score) for box, score in zip(boxes.split(1), scores.split(1))]
