"""From a frame to the network's input, the same way in training and in a search."""

import numpy as np

from arcsift.detect.windows import PLANES, cut_window, place_windows
from arcsift.imaging.frame import Frame
from arcsift.imaging.resampling import Square
from arcsift.imaging.stretch import min_max, noise_asinh, paper_asinh
from arcsift.imaging.tiles import Box
from arcsift.settings import DetectorSettings

STRETCHES = {"noise": noise_asinh, "paper": paper_asinh, "linear": min_max}
SWIN_STRIDE = 32


def input_channels(settings: DetectorSettings, bands: int) -> int:
    return PLANES * (1 + settings.magnify_centre) if settings.architecture == "compact" else bands


def place_views(frame: Frame, core: Box, settings: DetectorSettings) -> list[Square]:
    """Windows around galaxies for the compact detector; the whole frame, padded to a square, for the paper's."""
    if settings.architecture == "compact":
        return place_windows(frame, core)
    side = -(-max(frame.box.shape) // SWIN_STRIDE) * SWIN_STRIDE
    return [Square(frame.box.x0 + (side - 1) / 2, frame.box.y0 + (side - 1) / 2, 1.0, side)]


def cut_view(frame: Frame, square: Square, settings: DetectorSettings) -> np.ndarray:
    stretch = STRETCHES[settings.stretch]
    if settings.architecture == "compact":
        return cut_window(frame, square, stretch)
    bands = frame.bands
    if settings.stretch != "noise":
        bands = bands * frame.calibration.noise.astype(np.float32)[:, None, None]
    stretched = stretch(bands)
    view = np.zeros((len(bands), square.side, square.side), np.float32)
    view[:, : bands.shape[1], : bands.shape[2]] = stretched - np.median(stretched)
    return view
