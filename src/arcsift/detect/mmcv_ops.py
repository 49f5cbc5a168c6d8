"""Import this before MMDetection: it lets MMDetection run on mmcv-lite, whose compiled operators are missing.

mmcv looks every operator up at import, but Mask R-CNN calls only three. torchvision has two of them, and MMDetection
has the focal loss in plain torch.
"""

import importlib.machinery
import sys
import types
import warnings
from typing import Any

import torch
import torchvision


class _Operators(types.ModuleType):
    @staticmethod
    def nms(boxes: torch.Tensor, scores: torch.Tensor, iou_threshold: float, offset: int) -> torch.Tensor:
        return torchvision.ops.nms(boxes.float(), scores.float(), iou_threshold)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)

        def missing(*_: Any, **__: Any) -> None:
            raise NotImplementedError(f"mmcv's compiled operator {name} is not available")

        return missing


def _roi_align(
    image: torch.Tensor, rois: torch.Tensor, size: tuple[int, int], scale: float, ratio: int, mode: str, aligned: bool
) -> torch.Tensor:
    return torchvision.ops.roi_align(image, rois, size, scale, ratio, aligned)


def _focal_loss(logits: torch.Tensor, labels: torch.Tensor, weights: torch.Tensor, **options: Any) -> torch.Tensor:
    """Label 0 is the only class, and 1 is the background."""
    return mmdet.models.losses.focal_loss.py_sigmoid_focal_loss(logits, labels[:, None] == 0, weights, **options)


sys.modules["mmcv._ext"] = _operators = _Operators("mmcv._ext")
_operators.__spec__ = importlib.machinery.ModuleSpec("mmcv._ext", None)

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import mmdet.models.losses.focal_loss  # Importing mmdet.models also fills the registry.
    import mmdet.structures.mask.structures

mmdet.structures.mask.structures.roi_align = _roi_align
mmdet.models.losses.focal_loss.sigmoid_focal_loss = _focal_loss
