"""The loupe's input: the few pixels around a galaxy's peak, in each band, neither resampled nor stretched."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arcsift.detect.examples import roles_of
from arcsift.detect.windows import are_finest
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import Square
from arcsift.imaging.tiles import Box
from arcsift.imaging.truth import TrueLens

REACH_PX = 10
CENTRE_PX = 2 * REACH_PX + 1
LARGEST_EINSTEIN_RADIUS_PX = 7.0


class Centre(NamedTuple):
    """A training example. `light` is in units of the sky noise and holds no noise, which each step draws anew."""

    light: np.ndarray
    is_lens: bool


def _cut(bands: np.ndarray, box: Box, square: Square) -> np.ndarray:
    wanted = Box.around(round(square.x), round(square.y), REACH_PX)
    centre, part = np.zeros((len(bands), CENTRE_PX, CENTRE_PX), np.float32), wanted.clip(box)
    centre[:, *part.within(wanted)] = bands[:, *part.within(box)]
    return centre


def cut_centre(frame: Frame, square: Square) -> np.ndarray:
    """(band, row, column) around the pixel nearest the middle of a window, with 0 where there are no data."""
    frame = frame.covering(square.box)
    return _cut(frame.bands, frame.box, square)


def centres_of(
    frame: Frame, noise_free: np.ndarray, squares: Sequence[Square], lenses: Sequence[TrueLens]
) -> list[Centre]:
    """The middles of the finest of these windows, from the counts that the frame would have without noise.

    Lenses whose arcs lie beyond the middle are left out, since only their galaxy would be learnt.
    """
    sky, noise = (values[:, None, None] for values in (frame.calibration.sky, frame.calibration.noise))
    light, centres = np.minimum((noise_free - sky) / noise, np.finfo(np.float16).max).astype(np.float32), []
    each_lens = (roles_of(frame, squares, lens) for lens in lenses)
    for square, is_finest, *roles in zip(squares, are_finest(frame, squares), *each_lens):
        is_lens = any(
            role and lens.einstein_radius_px < LARGEST_EINSTEIN_RADIUS_PX for role, lens in zip(roles, lenses)
        )
        if is_finest and (is_lens or all(role is False for role in roles)):
            centres.append(Centre(_cut(light, frame.box, square).astype(np.float16), is_lens))
    return centres
