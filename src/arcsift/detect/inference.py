"""Running the detector on a frame."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.special import expit, logit

from arcsift.detect.network import Detector, sample_for
from arcsift.detect.scoring import batches, window_logits
from arcsift.detect.views import cut_view, place_views
from arcsift.detect.windows import WINDOW_PX
from arcsift.errors import InputError
from arcsift.imaging.findings import Candidate
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import Square, light_at
from arcsift.imaging.tiles import Box
from arcsift.training import threads

SNAP_PX = 2.5
INSIDE_ARCS = 0.55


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


def _in_windows(
    detector: Detector, frame: Frame, squares: Sequence[Square], views: list[np.ndarray], min_score: float
) -> Iterator[tuple[int, Any, float]]:
    """The index, box and mask, and logit of each window that reaches `min_score`."""
    network: Any = detector.network
    logits = window_logits(detector, frame, squares, views, logit(min_score))
    kept = np.flatnonzero(expit(logits) >= min_score).tolist()
    inputs = batches(detector, [views[index] for index in kept])
    results = (each for batch in inputs for each in _predict(network, network.extract_feat(batch), WINDOW_PX))
    return zip(kept, results, logits[kept])


def _in_tiles(detector: Detector, views: list[np.ndarray]) -> Iterator[tuple[int, Any, float]]:
    network: Any = detector.network
    for index, view in enumerate(views):
        (batch,) = batches(detector, [view])
        (found,) = _predict(network, network.extract_feat(batch), view.shape[-1])
        for number, score in enumerate(found.scores.tolist()):
            yield index, found[number], logit(min(score, 1 - 1e-7)) + detector.logit_offset


@threads(1)
@torch.inference_mode()
def detect_in(detector: Detector, frame: Frame, squares: Sequence[Square], min_score: float) -> list[Candidate]:
    """The candidates in these views of the frame, before any merging."""
    detector = detector.for_frame(frame)
    settings = detector.settings
    if not settings.has_windows and len(frame.bands) != len(detector.bands):
        raise InputError(
            f"the model needs {len(detector.bands)} bands ({', '.join(detector.bands)}), not {len(frame.bands)}"
        )
    views = [cut_view(frame, square, settings) for square in squares]
    if settings.has_windows:
        found = _in_windows(detector, frame, squares, views, min_score)
    else:
        found = _in_tiles(detector, views)
    return [
        _candidate(squares[index], box, mask, float(expit(value)))
        for index, result, value in found
        for box, mask in zip(result.bboxes.cpu().numpy(), result.masks.cpu().numpy())
        if expit(value) >= min_score
    ]


def _on_its_galaxy(candidate: Candidate, frame: Frame, places: np.ndarray) -> Candidate:
    """Moved to the brightest place well inside its arcs, since a window beside the galaxy may score best."""
    near = places[np.abs(places - complex(candidate.x, candidate.y)) < INSIDE_ARCS * candidate.radius]
    if not len(near):
        return candidate
    best = near[np.nan_to_num(light_at(frame, near)).argmax()]
    return replace(candidate, x=float(best.real), y=float(best.imag))


def detect(detector: Detector, frame: Frame, core: Box, min_score: float) -> list[Candidate]:
    squares = place_views(frame, detector.settings)
    if not detector.settings.has_windows:
        return detect_in(detector, frame, squares, min_score)
    places = np.array([complex(square.x, square.y) for square in squares])
    found = detect_in(detector, frame, [square for square in squares if core.holds(square.x, square.y)], min_score)
    return [_on_its_galaxy(each, frame, places) for each in found]
