"""Training examples: views of an image, each with the boxes and masks of the lenses that it should find."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from arcsift.detect.views import cut_view, place_views
from arcsift.detect.windows import WINDOW_PX, are_finest
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import Square, resample
from arcsift.imaging.truth import TrueLens
from arcsift.settings import PAPER_BOX_PX, DetectorSettings

UNRESOLVED_BOX_PX = 16
MIN_TRAINING_SNR = 10.0
UNEVENNESS = 0.12
EINSTEIN_RADII_WINDOW_PX = (5.0, 22.0)


@dataclass
class Example:
    """`boxes` are (x0, y0, x1, y1) with the view's corner at (0, 0); `masks` cover the view, packed 8 pixels a byte."""

    view: np.ndarray
    boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 4), np.float32))
    masks: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 0), np.uint8))
    is_realistic: bool = False
    """Whether it is from a scene of the realistic recipe."""

    @property
    def is_unresolved(self) -> bool:
        """Whether this window's lens is so small that it can be told from a compact galaxy only if the PSF is known."""
        return any(box[2] - box[0] <= UNRESOLVED_BOX_PX for box in self.boxes)


def labelled(view: np.ndarray, square: Square, lenses: Sequence[TrueLens], settings: DetectorSettings) -> Example:
    if not lenses:
        return Example(view.astype(np.float16))
    boxes, masks = [], []
    for lens in lenses:
        half = max(PAPER_BOX_PX / 2 if settings.boxes == "paper" else lens.half_size_px, 2 * square.step) / square.step
        u, v = square.from_image(lens.x, lens.y)
        boxes.append(np.array([u, v, u, v]) + 0.5 + half * np.array([-1, -1, 1, 1]))
        covered = resample(np.pad(lens.mask, 8), lens.mask_box.grow(8), square, smooth=False)
        masks.append(covered > 0.4 * covered.max())
    return Example(view.astype(np.float16), np.array(boxes, np.float32), np.packbits(masks, axis=-1))


def is_visible(frame: Frame, lens: TrueLens) -> bool:
    """Whether the arcs stand out from the noise, and from the unevenness of the galaxy that they lie on."""
    part = lens.mask_box.clip(frame.box)
    arcs = lens.significance[part.within(lens.mask_box)]
    under = np.maximum(frame.light[part.within(frame.box)] / frame.smoothing.white_noise.min() - arcs, 0)
    return (
        lens.snr >= MIN_TRAINING_SNR
        and np.sum(arcs**2 / (1 + (UNEVENNESS * under) ** 2)) > (0.6 * MIN_TRAINING_SNR) ** 2
    )


def window_role(square: Square, lens: TrueLens, is_finest: bool) -> bool | None:
    """Whether this window should report the lens, should not, or is too close a call to train on (None)."""
    radius = lens.einstein_radius_px / square.step
    offset = np.hypot(lens.x - square.x, lens.y - square.y) / square.step
    smallest, largest = EINSTEIN_RADII_WINDOW_PX
    # A small ring can outshine its lens galaxy, which then has no peak; a window on the ring must report it.
    tolerance = max(3.0, 0.3 * radius, (radius + 2.5) * (is_finest and radius < 7))
    if offset < tolerance and (is_finest or radius > smallest) and radius < largest:
        return True
    if offset < max(1.5 * tolerance, 0.6 * radius):
        return False if radius > 1.7 * largest else None
    return None if offset < 1.4 * radius + 2 and radius < 12 else False


def _stand_ins(squares: Sequence[Square], lens: TrueLens) -> list[int]:
    """For a lens with no window on its galaxy, the two nearest windows that still hold all of its arcs."""
    x, y, step, _ = np.array(squares).T
    radius, offset = lens.einstein_radius_px / step, np.hypot(lens.x - x, lens.y - y) / step
    holding = np.flatnonzero((radius > 4) & (offset < 1.3 * radius + 2) & (offset + radius < WINDOW_PX / 2 - 1))
    return holding[np.argsort(offset[holding] / radius[holding])[:2]].tolist()


def roles_of(frame: Frame, squares: Sequence[Square], lens: TrueLens) -> list[bool | None]:
    """For each window, whether it should report the lens, should not, or is left out of training (None)."""
    roles = [window_role(square, lens, is_finest) for square, is_finest in zip(squares, are_finest(frame, squares))]
    if squares and True not in roles:
        for index in _stand_ins(squares, lens):
            roles[index] = True
    return roles if is_visible(frame, lens) else [None if role else role for role in roles]


def examples_of(
    rng: np.random.Generator,
    frame: Frame,
    lenses: Sequence[TrueLens],
    settings: DetectorSettings,
    *,
    most_plain: int,
    richness: float = 1.0,
    squares: Sequence[Square] | None = None,
) -> list[Example]:
    """Every view of the frame that holds a lens, and at most `most_plain` that do not, the brighter more often.

    `squares` are the frame's views at this richness, if they are placed already.
    """
    squares = squares or place_views(frame, settings, richness)
    if not settings.has_windows:
        seen = [lens for lens in lenses if lens.snr >= MIN_TRAINING_SNR and frame.box.holds(lens.x, lens.y)]
        return [labelled(cut_view(frame, square, settings), square, seen, settings) for square in squares]
    chosen: list[tuple[Square, list[TrueLens]]] = []
    plain, ranks, placed = [], [], Counter[float]()
    for square, *roles in zip(squares, *(roles_of(frame, squares, lens) for lens in lenses)):
        placed[square.step] += 1
        if True in roles:
            chosen.append((square, [lenses[roles.index(True)]]))
        elif None not in roles:
            plain.append(square)
            ranks.append(placed[square.step])
    if len(plain) > most_plain:
        odds = 1 / (1 + (np.array(ranks) - 1) / richness**2) ** 1.5
        plain = [plain[n] for n in rng.choice(len(plain), most_plain, replace=False, p=odds / odds.sum())]
    chosen += [(square, []) for square in plain]
    return [labelled(cut_view(frame, square, settings), square, found, settings) for square, found in chosen]
