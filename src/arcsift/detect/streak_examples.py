"""The streak screen's training examples: lensed images, and the streaks that lie about other galaxies by chance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arcsift.detect.examples import roles_of
from arcsift.detect.streaks import Streak, cut_streak, find_streaks
from arcsift.detect.views import cut_view
from arcsift.detect.windows import are_finest
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import Square
from arcsift.imaging.truth import TrueLens
from arcsift.settings import DetectorSettings

# Of the windows that are on no lens and no decoy, so many are searched for streaks.
OTHER_SHARE = 0.1
ON_DECOY_PX = 3


class StreakExample(NamedTuple):
    streak: Streak
    is_arc: bool


def _lies_on(lens: TrueLens, place: complex) -> bool:
    box, x, y = lens.mask_box, round(place.real), round(place.imag)
    return box.holds(x, y) and lens.significance[y - box.y0, x - box.x0] > 0


def streak_examples(
    rng: np.random.Generator,
    frame: Frame,
    squares: Sequence[Square],
    lenses: Sequence[TrueLens],
    decoys: np.ndarray,
    settings: DetectorSettings,
) -> list[StreakExample]:
    """From the wide ones of these windows. `decoys` are the complex positions of massive galaxies without arcs.

    Unlensed streaks about a lens are left out, and so are the arcs of another lens than the window's.
    """
    chosen: dict[Square, list[TrueLens]] = {}
    each_lens = (roles_of(frame, squares, lens) for lens in lenses)
    for square, is_finest, *roles in zip(squares, are_finest(frame, squares), *each_lens):
        on_decoy = (np.abs(decoys - complex(square.x, square.y)) < ON_DECOY_PX * square.step).any()
        if not is_finest and (True in roles or (None not in roles and (on_decoy or rng.random() < OTHER_SHARE))):
            chosen[square] = [lens for lens, role in zip(lenses, roles) if role]
    examples = []
    for (square, own), places in zip(chosen.items(), find_streaks(frame, list(chosen))):
        if kept := [place for place in places if any(_lies_on(lens, place) for lens in own or lenses) == bool(own)]:
            view = cut_view(frame, square, settings)
            examples += [StreakExample(cut_streak(frame, square, view, place), bool(own)) for place in kept]
    return examples
