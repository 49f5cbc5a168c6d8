"""The CSST paper's detector: the full Swin-T Mask R-CNN on whole tiles, with one input plane for each band."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import expit, logit
from torch.utils._pytree import tree_map

from arcsift.detect.configs import paper_config
from arcsift.detect.crops import best_of_each_crop, mosaic
from arcsift.detect.detector import Design, Detector, candidate_of
from arcsift.detect.examples import MIN_TRAINING_SNR, Batch, Example, Kind, outlined
from arcsift.detect.mask_rcnn import Outline, build, outline_losses, outlines
from arcsift.detect.window_network import in_batches
from arcsift.errors import InputError
from arcsift.imaging.findings import Candidate
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import Square
from arcsift.imaging.stretch import STRETCHES
from arcsift.imaging.tiles import Box
from arcsift.imaging.truth import TrueLens
from arcsift.settings import DetectorSettings
from arcsift.training import Losses, mixed_precision, threads

SWIN_STRIDE = 32
# One attention window of Swin's last stage. Smaller views are joined into a mosaic.
SWIN_FIELD_PX = 7 * SWIN_STRIDE
# The focal loss makes the proposals' logits about this many times smaller than the true log odds.
FOCAL_SHRINKAGE = 3


def tile_view(frame: Frame, stretch: str) -> tuple[Square, np.ndarray]:
    """The whole frame, stretched, and padded to a square that Swin's strides divide."""
    side = -(-max(frame.box.shape) // SWIN_STRIDE) * SWIN_STRIDE
    # Only the `noise` stretch works in units of the noise. The paper's two work on counts.
    bands = frame.bands if stretch == "noise" else frame.bands * frame.calibration.noise[:, None, None]
    stretched = STRETCHES[stretch](bands)
    view = np.zeros((len(bands), side, side), np.float32)
    view[:, : bands.shape[1], : bands.shape[2]] = stretched - np.median(stretched)
    return Square(frame.box.x0 + (side - 1) / 2, frame.box.y0 + (side - 1) / 2, 1.0, side), view


def tile_example(frame: Frame, lenses: Sequence[TrueLens], settings: DetectorSettings) -> Example:
    square, view = tile_view(frame, settings.stretch)
    seen = [lens for lens in lenses if lens.snr >= MIN_TRAINING_SNR and frame.box.holds(lens.x, lens.y)]
    return outlined(view, Kind.MOCK_LENS if seen else Kind.MOCK_PLAIN, square, seen, settings)


def _in_single_precision(_module: torch.nn.Module, _inputs: object, outputs: object) -> object:
    return tree_map(torch.Tensor.float, outputs)


class TileMaskRcnn(torch.nn.Module):
    """Its layers run in mixed precision. Boxes and scores are worked out in single precision, which they need."""

    def __init__(self, bands: int) -> None:
        super().__init__()
        self.network = build(paper_config(bands))
        heads = self.network.roi_head
        for part in (self.network.neck, self.network.rpn_head, heads.bbox_head, heads.mask_head):
            part.register_forward_hook(_in_single_precision)

    def losses(self, batch: Batch) -> tuple[torch.Tensor | None, Losses]:
        """Crops also get a logit each, by which the hard ones are drawn again."""
        are_crops = batch.views.shape[-1] < SWIN_FIELD_PX
        seen = mosaic(batch, SWIN_STRIDE) if are_crops else batch
        with mixed_precision():
            features = self.network.extract_feat(seen.views)
            losses, (found, *_) = outline_losses(self.network, features, seen, list(range(len(seen.views))))
        logits = FOCAL_SHRINKAGE * found.scores.logit(1e-6)
        return best_of_each_crop(batch, found.bboxes, logits) if are_crops else None, losses

    def outlines(self, view: np.ndarray) -> list[Outline]:
        with mixed_precision():
            return outlines(self.network, *in_batches([view]))[0]


class WholeTileDetector(Detector):
    @classmethod
    def untrained(cls, design: Design) -> WholeTileDetector:
        return cls(design, torch.nn.ModuleDict({"mask_rcnn": TileMaskRcnn(len(design.bands))}))

    @threads(1)
    @torch.inference_mode()
    def detect(self, frame: Frame, core: Box, min_score: float) -> list[Candidate]:
        """Tiles overlap, and a lens in the overlap is listed by both. Merging the tiles keeps the better report."""
        bands = self.design.bands
        if len(frame.bands) != len(bands):
            raise InputError(f"the model needs {len(bands)} bands ({', '.join(bands)}), not {len(frame.bands)}")
        square, view = tile_view(frame, self.design.stretch)
        found = self.networks["mask_rcnn"].outlines(view)  # type: ignore[operator]
        scores = expit(logit([min(outline.score, 1 - 1e-7) for outline in found]) + self.design.logit_offset)
        return [candidate_of(square, outline, score) for outline, score in zip(found, scores) if score >= min_score]
