"""Running the detector on a frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.special import expit, log_expit, logit

from arcsift.detect.centres import cut_centre
from arcsift.detect.network import Detector, sample_for
from arcsift.detect.views import cut_view, place_views, stacked
from arcsift.detect.windows import WINDOW_PX, are_finest
from arcsift.errors import InputError
from arcsift.imaging.findings import Candidate
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import Square, light_at
from arcsift.imaging.tiles import Box
from arcsift.training import device, threads

BATCH_WINDOWS = {"cpu": 24, "cuda": 512}
SNAP_PX = 2.5
INSIDE_ARCS = 0.55
SCREEN_WEIGHT = 0.7
# Added to the loupe's logit, which is that of a sky with fewer lenses than the screen is shown.
LOUPE_LIFT = 1.0
# A window this far under the least wanted logit is hardly ever lifted over it by a second look.
SECOND_LOOK_LOGITS = 1.5
# A lens shows in several windows, of which only the best few are worth a second look.
SAME_PLACE_PX, OUTSHONE_LOGITS = 14, 2.0
TURNS = (
    lambda views: views,
    lambda views: views.flip(-1),
    lambda views: views.transpose(-1, -2).flip(-1),
    lambda views: views.transpose(-1, -2),
)

Look = Callable[[Detector, torch.Tensor], torch.Tensor]


def _batches(detector: Detector, views: Sequence[np.ndarray]) -> Iterator[torch.Tensor]:
    size = BATCH_WINDOWS[device().type]
    for start in range(0, len(views), size):
        yield torch.from_numpy(stacked(views[start : start + size], detector.planes)).to(device()).float()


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


def _swin_look(detector: Detector, windows: torch.Tensor) -> torch.Tensor:
    network: Any = detector.network
    return network.rpn_head(network.extract_feat(windows))[0]


def _first_look(detector: Detector, windows: torch.Tensor) -> torch.Tensor:
    return detector.screen(windows) if detector.screen else _swin_look(detector, windows)


def _turned_look(detector: Detector, windows: torch.Tensor) -> torch.Tensor:
    return torch.stack([_first_look(detector, turn(windows)) for turn in TURNS]).mean(dim=0)


def _logits(detector: Detector, look: Look, views: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0), *(look(detector, batch).cpu().numpy() for batch in _batches(detector, views))])


@threads(1)
@torch.inference_mode()
def first_logits(detector: Detector, views: Sequence[np.ndarray]) -> np.ndarray:
    """A quick logit for each window: the screen's or, without one, the Mask R-CNN's."""
    return _logits(detector, _first_look, views) + detector.logit_offset


def _promising(squares: Sequence[Square], logits: np.ndarray, least: float) -> list[int]:
    """The windows whose first logits are near `least` or over it, and not far under that of one in the same place."""
    rows = np.flatnonzero(logits + SECOND_LOOK_LOGITS >= least)
    places, own = np.array(squares).reshape(-1, 4)[rows], logits[rows]
    points, reaches = places[:, :2], SAME_PLACE_PX * places[:, 2]
    pairs = KDTree(points).query_pairs(reaches.max(initial=0), output_type="ndarray")
    one, other = np.vstack([pairs, pairs[:, ::-1]]).T
    same_place = np.hypot(*(points[one] - points[other]).T) < np.minimum(reaches[one], reaches[other])
    return np.delete(rows, one[same_place & (own[other] > own[one] + OUTSHONE_LOGITS)]).tolist()


def _second_look(
    detector: Detector, frame: Frame, windows: list[tuple[Square, np.ndarray]], least: float
) -> np.ndarray:
    """Each window's median logit over its zooms, or one under `least`. A chance alignment seldom passes at several.

    At each zoom, the first look is averaged over four orientations, and blended with the Mask R-CNN's logit.
    """
    settings, count = detector.settings, len(detector.settings.zooms)
    views = [
        view if zoom == 1 else cut_view(frame, square._replace(step=zoom * square.step), settings)
        for square, view in windows
        for zoom in settings.zooms
    ]

    def medians(logits: np.ndarray) -> np.ndarray:
        return np.median(logits.reshape(-1, count), axis=1) + detector.logit_offset

    logits = _logits(detector, _turned_look, views)
    if detector.screen and settings.blend == "both":
        # This blend is under both of its parts, so the Mask R-CNN need not see what the screen has turned down.
        rows = np.flatnonzero((medians(logits) >= least).repeat(count))
        logits[rows] = -np.logaddexp(-logits[rows], -_logits(detector, _swin_look, [views[row] for row in rows]))
    elif detector.screen:
        logits = SCREEN_WEIGHT * logits + (1 - SCREEN_WEIGHT) * _logits(detector, _swin_look, views)
    return medians(logits)


def _loupe_logits(detector: Detector, frame: Frame, squares: Sequence[Square]) -> np.ndarray:
    """−∞ for the windows that the loupe does not read."""
    logits = np.full(len(squares), -np.inf)
    if not detector.loupe or not (finest := np.flatnonzero(are_finest(frame, squares)).tolist()):
        return logits
    centres = torch.from_numpy(np.stack([cut_centre(frame, squares[n]) for n in finest])).to(device())
    logits[finest] = detector.loupe(detector.loupe.centred(centres)).cpu().numpy()
    if not detector.own_screen:
        return logits + LOUPE_LIFT + detector.logit_offset
    # On a real sky, a clumpy galaxy can pass for any unresolved lens, so these rank under those with clear arcs.
    return detector.settings.loupe_ceiling + log_expit(logits) + detector.logit_offset


def _in_windows(
    detector: Detector, frame: Frame, squares: Sequence[Square], views: list[np.ndarray], min_score: float
) -> Iterator[tuple[int, Any, float]]:
    """The index, box and mask, and logit of each window that reaches `min_score`."""
    network: Any = detector.network
    logits = _loupe_logits(detector, frame, squares)
    passed = _promising(squares, first_logits(detector, views), logit(min_score))
    second = _second_look(detector, frame, [(squares[index], views[index]) for index in passed], logit(min_score))
    logits[passed] = np.maximum(logits[passed], second)
    kept = np.flatnonzero(expit(logits) >= min_score).tolist()
    batches = _batches(detector, [views[index] for index in kept])
    results = (each for batch in batches for each in _predict(network, network.extract_feat(batch), WINDOW_PX))
    return zip(kept, results, logits[kept])


def _in_tiles(detector: Detector, views: list[np.ndarray]) -> Iterator[tuple[int, Any, float]]:
    network: Any = detector.network
    for index, view in enumerate(views):
        (batch,) = _batches(detector, [view])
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
