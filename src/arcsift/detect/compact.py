"""The compact detector: windows around galaxies, a filter network, the Swin Mask R-CNN, and one score."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.special import expit, logit

from arcsift.detect.detector import Design, Detector, candidate_of
from arcsift.detect.filter_network import FilterNetwork
from arcsift.detect.mask_rcnn import Outline, WindowMaskRcnn
from arcsift.detect.window_network import in_batches
from arcsift.detect.windows import WINDOW_PX, cut_window, finest_step, place_windows
from arcsift.imaging.findings import Candidate, Target, Verdict, verdict_on
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import Square, light_at
from arcsift.imaging.tiles import Box
from arcsift.training import threads

# Windows with a filter logit over this go on to the Mask R-CNN. For the others, the filter's logit stands for both.
FILTER_CUT = -1.5
# Nor does a window go on if the filter alone scores it under this. On held-out images, none such ever reached 0.2.
LEAST_FILTER_SCORE = 0.05
# The filter's logits for a window and for its mirror image seldom differ by more than this.
MIRROR_LOGITS = 2.0
# A lens shows in several windows. One is dropped if another within this many of its pixels is this much better.
SAME_PLACE_PX, OUTSHONE_LOGITS = 14, 1.5
# A window is centred on a galaxy's peak, which is a better position than a box that lies this near it.
SNAP_PX = 2.5
INSIDE_ARCS = 0.55
# A target with no window this near, such as a faint galaxy, gets one of its own.
OWN_WINDOW_ARCSEC = 2.0


def not_outshone(squares: Sequence[Square], logits: np.ndarray, rows: np.ndarray, margin: float) -> np.ndarray:
    """Those of `rows` whose logit is not more than `margin` under that of another of them in the same place."""
    if len(rows) < 2:
        return rows
    places, own = np.array([squares[row] for row in rows]), logits[rows]
    points, reaches = places[:, :2], SAME_PLACE_PX * places[:, 2]
    pairs = KDTree(points).query_pairs(reaches.max(initial=0), output_type="ndarray")
    one, other = np.vstack([pairs, pairs[:, ::-1]]).T
    same_place = np.hypot(*(points[one] - points[other]).T) < np.minimum(reaches[one], reaches[other])
    return np.delete(rows, one[same_place & (own[other] > own[one] + margin)])


def window_candidates(
    frame: Frame, every_square: Sequence[Square], found: Iterable[tuple[Square, Outline, float]]
) -> list[Candidate]:
    """Each is moved to the brightest peak well inside its arcs, since a window beside the galaxy may score best."""
    places, candidates = np.array([complex(square.x, square.y) for square in every_square]), []
    for square, outline, score in found:
        candidate = candidate_of(square, outline, score, SNAP_PX)
        near = places[np.abs(places - complex(candidate.x, candidate.y)) < INSIDE_ARCS * candidate.radius]
        if len(near):
            best = near[np.nan_to_num(light_at(frame, near)).argmax()]
            candidate = replace(candidate, x=float(best.real), y=float(best.imag))
        candidates.append(candidate)
    return candidates


def _windows_of_targets(
    frame: Frame, every_square: Sequence[Square], targets: Sequence[Target]
) -> tuple[list[Square], list[np.ndarray]]:
    """The windows that lie in some target's square, and for each target the numbers of its own."""
    x, y = np.array(every_square).reshape(-1, 4).T[:2]
    numbers: dict[Square, int] = {}
    groups = []
    for target in targets:
        x0, y0, x1, y1 = np.subtract(target.square, 0.5)
        inside = np.flatnonzero((x >= x0) & (x < x1) & (y >= y0) & (y < y1))
        squares = [every_square[row] for row in inside.tolist()]
        nearest_px = np.hypot(x[inside] - target.x, y[inside] - target.y).min(initial=np.inf)
        if nearest_px * frame.source.working_scale > OWN_WINDOW_ARCSEC and target.square.holds(target.x, target.y):
            squares.append(Square(target.x, target.y, finest_step(frame), WINDOW_PX))
        groups.append(np.array([numbers.setdefault(square, len(numbers)) for square in squares], int))
    return list(numbers), groups


class CompactDetector(Detector):
    @classmethod
    def untrained(cls, design: Design) -> CompactDetector:
        networks = {"filter": FilterNetwork(design.filter_channels), "mask_rcnn": WindowMaskRcnn()}
        return cls(design, torch.nn.ModuleDict(networks))

    @property
    def filter(self) -> FilterNetwork:
        return self.networks["filter"]  # type: ignore[return-value]

    @property
    def mask_rcnn(self) -> WindowMaskRcnn:
        return self.networks["mask_rcnn"]  # type: ignore[return-value]

    def window_scores(
        self, squares: Sequence[Square], views: Sequence[np.ndarray], groups: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Each window's score, and those rows of each group that have no far better one in the same place.

        Only those rows are scored in full.
        """
        weights, offset = self.design.score_weights, self.design.logit_offset
        cut = max(FILTER_CUT, (logit(LEAST_FILTER_SCORE) - offset) / max(sum(weights), 1e-6))
        filter_logits = self.filter.logits(views)
        rows = np.flatnonzero(filter_logits > cut - MIRROR_LOGITS)
        mirrored = self.filter.logits([views[row][..., ::-1] for row in rows.tolist()])
        filter_logits[rows] = (filter_logits[rows] + mirrored) / 2
        groups = [not_outshone(squares, filter_logits, group, OUTSHONE_LOGITS) for group in groups]
        logits, kept = np.column_stack([filter_logits, filter_logits]), np.unique(np.concatenate(groups))
        rows = kept[filter_logits[kept] > cut]
        logits[rows, 1] = self.mask_rcnn.invariant_logits([views[row] for row in rows])
        return expit(logits @ weights + offset), groups

    @threads(1)
    @torch.inference_mode()
    def _search(
        self,
        frame: Frame,
        every_square: Sequence[Square],
        squares: Sequence[Square],
        groups: Sequence[np.ndarray],
        min_score: float,
    ) -> tuple[list[Verdict | None], list[Candidate]]:
        """The best window of each group that has one, and a candidate for each place that reaches `min_score`."""
        views = [cut_window(frame, square, self.design.stretch) for square in squares]
        scores, groups = self.window_scores(squares, views, groups)
        best = (group[scores[group].argmax()] if len(group) else None for group in groups)
        verdicts = [None if row is None else Verdict(float(scores[row]), *squares[row][:2]) for row in best]
        rows = np.unique(np.concatenate(groups))
        rows = not_outshone(squares, scores, rows[scores[rows] >= min_score], 0)
        batches = in_batches([views[row] for row in rows])
        outlines = (outline for batch in batches for outline in self.mask_rcnn.outlines(batch))
        candidates = window_candidates(frame, every_square, zip([squares[row] for row in rows], outlines, scores[rows]))
        return verdicts, candidates

    def detect(self, frame: Frame, core: Box, min_score: float) -> list[Candidate]:
        every_square = place_windows(frame)
        squares = [square for square in every_square if core.holds(square.x, square.y)]
        return self._search(frame, every_square, squares, [np.arange(len(squares))], min_score)[1]

    def examine(
        self, frame: Frame, targets: Sequence[Target], min_score: float
    ) -> tuple[list[Verdict], list[Candidate]]:
        every_square = place_windows(frame)
        verdicts, found = self._search(
            frame, every_square, *_windows_of_targets(frame, every_square, targets), min_score
        )
        return [verdict or verdict_on(target, ()) for verdict, target in zip(verdicts, targets)], found
