"""Training examples: views of an image, each with the boxes and masks of the lenses that it should find."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from arcsift.detect.views import cut_view, place_views
from arcsift.detect.windows import levels_for
from arcsift.files import atomic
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
    under = np.maximum(frame.light[part.within(frame.box)] - arcs, 0)
    return (
        lens.snr >= MIN_TRAINING_SNR
        and np.sum(arcs**2 / (1 + (UNEVENNESS * under) ** 2)) > (0.6 * MIN_TRAINING_SNR) ** 2
    )


def window_role(square: Square, lens: TrueLens, finest_step: float, *, visible: bool) -> bool | None:
    """Whether this window should report the lens, should not, or is too close a call to train on (None)."""
    radius = lens.einstein_radius_px / square.step
    offset = np.hypot(lens.x - square.x, lens.y - square.y) / square.step
    is_finest = square.step < 1.01 * finest_step
    smallest, largest = EINSTEIN_RADII_WINDOW_PX
    # A small ring can outshine its lens galaxy, which then has no peak; a window on the ring must report it.
    tolerance = max(3.0, 0.3 * radius, (radius + 2.5) * (is_finest and radius < 7))
    if offset < tolerance and (is_finest or radius > smallest) and radius < largest:
        return True if visible else None
    if offset < max(1.5 * tolerance, 0.6 * radius):
        return False if radius > 1.7 * largest else None
    return None if offset < 1.4 * radius + 2 and radius < 12 else False


def examples_of(
    rng: np.random.Generator, frame: Frame, lenses: Sequence[TrueLens], settings: DetectorSettings, *, most_plain: int
) -> list[Example]:
    """Every view of the frame that holds a lens, and at most `most_plain` that do not, the brighter more often."""
    squares = place_views(frame, frame.box, settings)
    if not settings.has_windows:
        seen = [lens for lens in lenses if lens.snr >= MIN_TRAINING_SNR and frame.box.holds(lens.x, lens.y)]
        return [labelled(cut_view(frame, square, settings), square, seen, settings) for square in squares]
    scale = frame.source.working_scale
    finest_step = levels_for(scale)[0].pixel_arcsec / scale
    chosen: list[tuple[Square, list[TrueLens]]] = []
    plain, ranks, visible = [], [], [is_visible(frame, lens) for lens in lenses]
    for index, square in enumerate(squares):
        roles = [window_role(square, lens, finest_step, visible=shows) for lens, shows in zip(lenses, visible)]
        if True in roles:
            chosen.append((square, [lenses[roles.index(True)]]))
        elif None not in roles:
            plain.append(square)
            ranks.append(1 + sum(other.step == square.step for other in squares[:index]))
    if len(plain) > most_plain:
        odds = 1 / np.array(ranks) ** 1.5
        plain = [plain[n] for n in rng.choice(len(plain), most_plain, replace=False, p=odds / odds.sum())]
    chosen += [(square, []) for square in plain]
    return [labelled(cut_view(frame, square, settings), square, found, settings) for square, found in chosen]


def save_examples(examples: Sequence[Example], path: Path) -> None:
    with_lenses = [example for example in examples if len(example.boxes)]
    with atomic(path) as partial:
        np.savez(
            partial,
            views=np.array([example.view for example in examples]),
            counts=np.array([len(example.boxes) for example in examples], int),
            boxes=np.array([box for example in with_lenses for box in example.boxes], np.float32).reshape(-1, 4),
            masks=np.array([mask for example in with_lenses for mask in example.masks], np.uint8),
        )


def load_examples(paths: Iterable[Path]) -> list[Example]:
    examples: list[Example] = []
    for path in paths:
        with np.load(path) as saved:
            cuts = np.cumsum(saved["counts"])[:-1]
            examples += map(Example, saved["views"], np.split(saved["boxes"], cuts), np.split(saved["masks"], cuts))
    return examples
