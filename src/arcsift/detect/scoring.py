"""A logit for each window: a quick first look at all, a second at the promising ones, and other networks' votes."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.special import log_expit, logsumexp

from arcsift.detect.centres import cut_centre
from arcsift.detect.network import Detector
from arcsift.detect.streak_screen import as_tensors
from arcsift.detect.streaks import cut_streak, find_streaks
from arcsift.detect.views import cut_view, stacked
from arcsift.detect.windows import are_finest
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import Square
from arcsift.training import device, threads

BATCH_WINDOWS = {"cpu": 24, "cuda": 512}
SCREEN_WEIGHT = 0.7
# The untuned screen may be blind to an instrument's lenses, so its doubts count only so far.
UNTUNED_WEIGHT, LEAST_UNTUNED_LOGIT = 0.3, -4.0
# Added to the loupe's logit, which is that of a sky with fewer lenses than the screen is shown.
LOUPE_LIFT = 1.0
# A wide window is searched for streaks from this first logit up. Their vote has this weight, and gets this lift.
LEAST_FOR_STREAKS, STREAK_WEIGHT, STREAK_LIFT = -4.0, 0.55, 1.0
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


def batches(detector: Detector, views: Sequence[np.ndarray]) -> Iterator[torch.Tensor]:
    size = BATCH_WINDOWS[device().type]
    for start in range(0, len(views), size):
        yield torch.from_numpy(stacked(views[start : start + size], detector.planes)).to(device()).float()


def _swin_look(detector: Detector, windows: torch.Tensor) -> torch.Tensor:
    network: Any = detector.network
    return network.rpn_head(network.extract_feat(windows))[0]


def _first_look(detector: Detector, windows: torch.Tensor) -> torch.Tensor:
    return detector.screen(windows) if detector.screen else _swin_look(detector, windows)


def _turned_look(detector: Detector, windows: torch.Tensor) -> torch.Tensor:
    def turned(network: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        return torch.stack([network(turn(windows)) for turn in TURNS]).mean(dim=0)

    logits = turned(partial(_first_look, detector))
    if not detector.untuned_screen:
        return logits
    return logits.lerp(turned(detector.untuned_screen).clamp(min=LEAST_UNTUNED_LOGIT), UNTUNED_WEIGHT)


def _logits(detector: Detector, look: Look, views: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0), *(look(detector, batch).cpu().numpy() for batch in batches(detector, views))])


@threads(1)
@torch.inference_mode()
def first_logits(detector: Detector, views: Sequence[np.ndarray]) -> np.ndarray:
    """A quick logit for each window: the screen's or, without one, the Mask R-CNN's."""
    return _logits(detector, _first_look, views) + detector.logit_offset


def _promising(squares: Sequence[Square], logits: np.ndarray, least: float) -> list[int]:
    """The windows whose logits are near `least` or over it, and not far under that of one in the same place."""
    rows = np.flatnonzero(logits + SECOND_LOOK_LOGITS >= least)
    places, own = np.array(squares).reshape(-1, 4)[rows], logits[rows]
    points, reaches = places[:, :2], SAME_PLACE_PX * places[:, 2]
    pairs = KDTree(points).query_pairs(reaches.max(initial=0), output_type="ndarray")
    one, other = np.vstack([pairs, pairs[:, ::-1]]).T
    same_place = np.hypot(*(points[one] - points[other]).T) < np.minimum(reaches[one], reaches[other])
    return np.delete(rows, one[same_place & (own[other] > own[one] + OUTSHONE_LOGITS)]).tolist()


def _second_look(
    detector: Detector, frame: Frame, windows: list[tuple[Square, np.ndarray]], least: np.ndarray
) -> np.ndarray:
    """Each window's median logit over its zooms, or one under its `least`. Chance seldom passes at several.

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


def _streak_votes(
    detector: Detector, frame: Frame, squares: Sequence[Square], views: Sequence[np.ndarray], first: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each window, the weight that its own logit keeps, and what its streaks add to that."""
    if not detector.streak_screen:
        return np.ones(len(squares)), np.zeros(len(squares))
    weights, first = STREAK_WEIGHT * np.logical_not(are_finest(frame, squares)), first - detector.logit_offset
    # Arcs in a galaxy's glare leave no streak, so the lack of one counts only so far against a window.
    votes, rows = np.minimum(first, 0), np.flatnonzero((weights > 0) & (first > LEAST_FOR_STREAKS)).tolist()
    for row, places in zip(rows, find_streaks(frame, [squares[row] for row in rows])):
        if streaks := [cut_streak(frame, squares[row], views[row], place) for place in places]:
            votes[row] = max(logsumexp(detector.streak_screen(*as_tensors(streaks)).cpu().numpy()), votes[row])
    return 1 - weights, weights * (votes + STREAK_LIFT + detector.logit_offset)


def window_logits(
    detector: Detector, frame: Frame, squares: Sequence[Square], views: Sequence[np.ndarray], least: float
) -> np.ndarray:
    """The final logits of the windows that reach `least`. The others get some value under it."""
    own, is_final = first_logits(detector, views), np.zeros(len(views), bool)
    weights, votes = _streak_votes(detector, frame, squares, views, own)
    # A window that fails its second look no longer hides the others in its place, which then get theirs.
    while rows := [row for row in _promising(squares, weights * own + votes, least) if not is_final[row]]:
        windows = [(squares[row], views[row]) for row in rows]
        own[rows], is_final[rows] = _second_look(detector, frame, windows, (least - votes[rows]) / weights[rows]), True
    return np.maximum(np.where(is_final, weights * own + votes, -np.inf), _loupe_logits(detector, frame, squares))
