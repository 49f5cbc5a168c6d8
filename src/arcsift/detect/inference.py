"""Running the detector on a frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy.special import expit, logit

from arcsift.detect.network import Detector, sample_for
from arcsift.detect.views import cut_view, place_views
from arcsift.detect.windows import WINDOW_PX
from arcsift.errors import InputError
from arcsift.imaging.findings import Candidate
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import Square
from arcsift.imaging.tiles import Box
from arcsift.training import device, threads

BATCH_WINDOWS = 24
SECOND_LOOK_LOGITS = 1.5
SNAP_PX = 2.5
TURNS = (
    lambda views: views.flip(-1, -2),
    lambda views: views.transpose(-1, -2).flip(-1),
    lambda views: views.transpose(-1, -2),
)


def _batches(views: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return views.to(device()).split(BATCH_WINDOWS)


def _predict(network: Any, features: tuple[torch.Tensor, ...], side: int) -> list[Any]:
    samples = [sample_for(side) for _ in features[0]]
    return network.roi_head.predict(features, network.rpn_head.predict(features, samples), samples)


def _candidate(square: Square, box: np.ndarray, mask: np.ndarray, score: float) -> Candidate:
    u, v = (box[:2] + box[2:]) / 2 - 0.5
    middle = (square.side - 1) / 2
    # A window is centred on a galaxy's peak, which is a better position than a regressed box.
    if square.side == WINDOW_PX and np.hypot(u - middle, v - middle) < SNAP_PX:
        u = v = middle
    half = float((box[2:] - box[:2]).mean() / 2)
    rows, columns = np.nonzero(mask)
    radius = float(np.median(np.hypot(columns - u, rows - v))) if len(rows) else 0.75 * half
    points = np.column_stack(square.to_image(columns, rows)).astype(np.float32)
    return Candidate(
        *square.to_image(float(u), float(v)), score, radius * square.step, half * square.step, points, square.step
    )


@threads(1)
@torch.inference_mode()
def window_logits(detector: Detector, views: torch.Tensor, *, steady: bool = True) -> np.ndarray:
    """Each window's logit. With `steady`, those near or over a score of 0.5 are averaged over four orientations."""
    network: Any = detector.network

    def once(batch: torch.Tensor) -> np.ndarray:
        return torch.cat([network.rpn_head(network.extract_feat(part))[0] for part in _batches(batch)]).cpu().numpy()

    logits = once(views) + detector.logit_offset
    again = np.flatnonzero(logits > -SECOND_LOOK_LOGITS)
    if steady and len(again):
        others = once(torch.cat([turn(views[again]) for turn in TURNS])).reshape(len(TURNS), -1)
        logits[again] = (logits[again] + (others + detector.logit_offset).sum(axis=0)) / (1 + len(TURNS))
    return logits


@threads(1)
@torch.inference_mode()
def detect_in(detector: Detector, frame: Frame, squares: Sequence[Square], min_score: float) -> list[Candidate]:
    """The candidates in these views of the frame, before any merging."""
    network: Any = detector.network
    if not squares:
        return []
    is_window = detector.settings.architecture == "compact"
    if not is_window and len(frame.bands) != len(detector.bands):
        raise InputError(
            f"the model needs {len(detector.bands)} bands ({', '.join(detector.bands)}), not {len(frame.bands)}"
        )
    views = torch.from_numpy(np.stack([cut_view(frame, square, detector.settings) for square in squares]))
    chosen = np.arange(len(squares))
    if is_window:
        logits = window_logits(detector, views)
        chosen = np.flatnonzero(expit(logits) >= min_score)
    if not len(chosen):
        return []
    results = [
        r for batch in _batches(views[chosen]) for r in _predict(network, network.extract_feat(batch), squares[0].side)
    ]
    candidates = []
    for index, result in zip(chosen.tolist(), results):
        for box, mask, score in zip(*(part.cpu().numpy() for part in (result.bboxes, result.masks, result.scores))):
            score = expit(float(logits[index] if is_window else logit(min(score, 1 - 1e-7)) + detector.logit_offset))
            if score >= min_score:
                candidates.append(_candidate(squares[index], box, mask, float(score)))
    return candidates


def hardest(detector: Detector, views: Sequence[np.ndarray], share: float) -> np.ndarray:
    """Indices of the windows that the detector scores highest."""
    batches = (torch.from_numpy(np.stack(views[n : n + 480])).float() for n in range(0, len(views), 480))
    logits = np.concatenate([np.empty(0), *(window_logits(detector, batch, steady=False) for batch in batches)])
    return np.argsort(-logits)[: int(share * len(views))]


def detect(detector: Detector, frame: Frame, core: Box, min_score: float) -> list[Candidate]:
    return detect_in(detector, frame, place_views(frame, core, detector.settings), min_score)
