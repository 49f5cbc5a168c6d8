"""From a frame to the network's input, the same way in training and in a search."""

from collections.abc import Sequence

import numpy as np

from arcsift.detect.windows import cut_bands, cut_window, place_windows
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import Square
from arcsift.imaging.stretch import min_max, noise_asinh, paper_asinh
from arcsift.settings import DetectorSettings

STRETCHES = {"noise": noise_asinh, "paper": paper_asinh, "linear": min_max}
SWIN_STRIDE = 32


def stacked(views: Sequence[np.ndarray], planes: int) -> np.ndarray:
    """A batch for a network of this many planes. The band planes that a view lacks are 0."""
    batch = np.zeros((len(views), planes, *views[0].shape[1:]), views[0].dtype)
    for slot, view in zip(batch, views):
        slot[: len(view)] = view
    return batch


def place_views(frame: Frame, settings: DetectorSettings, richness: float = 1.0) -> list[Square]:
    """Windows around galaxies for the compact detector; the whole frame, padded to a square, for the paper's."""
    if settings.has_windows:
        return place_windows(frame, richness, settings.wide_windows)
    side = -(-max(frame.box.shape) // SWIN_STRIDE) * SWIN_STRIDE
    return [Square(frame.box.x0 + (side - 1) / 2, frame.box.y0 + (side - 1) / 2, 1.0, side)]


def cut_view(frame: Frame, square: Square, settings: DetectorSettings) -> np.ndarray:
    stretch = STRETCHES[settings.stretch]
    if settings.shows_bands:
        return np.concatenate([cut_window(frame, square, stretch), stretch(cut_bands(frame, square))])
    if settings.has_windows:
        return cut_window(frame, square, stretch)
    bands = frame.bands
    if settings.stretch != "noise":
        bands = bands * frame.calibration.noise.astype(np.float32)[:, None, None]
    stretched = stretch(bands)
    view = np.zeros((len(bands), square.side, square.side), np.float32)
    view[:, : bands.shape[1], : bands.shape[2]] = stretched - np.median(stretched)
    return view
