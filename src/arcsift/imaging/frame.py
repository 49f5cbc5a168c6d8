"""A box of an image, made independent of its flux unit, sky level and number of bands."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.special import logit

from arcsift.imaging.noise import Smoothing, halved, noise_correlation, noise_smoothing, pixel_noise, sky_level
from arcsift.imaging.pixels import Pixels
from arcsift.imaging.tiles import Box

cv2.setNumThreads(1)

FLAT_PATCH_PX = 5
FLAT_PICTURE_PATCH_PX = 49
MAX_DYNAMIC_RANGE = 1e6
UPSAMPLED_RATIO = 1.4


@dataclass(frozen=True)
class Calibration:
    """Per band: the sky level and pixel noise in the image's own unit, and the weights of the blue and red sums."""

    sky: np.ndarray
    noise: np.ndarray
    weights: np.ndarray
    """Shape (2, bands), or (1, bands) where one band holds all the signal."""


@dataclass(frozen=True)
class Frame:
    """`bands` (band, row, column) is sky-subtracted, in units of each band's noise, and 0 where masked."""

    source: Pixels
    box: Box
    bands: np.ndarray
    band_valid: np.ndarray
    measured: np.ndarray
    """Where some band holds data. `valid` adds the specks and thin lines that were filled in from around them."""
    calibration: Calibration

    @cached_property
    def valid(self) -> np.ndarray:
        return np.logical_or.reduce(self.band_valid)

    @cached_property
    def sums(self) -> np.ndarray:
        """The blue and the red sum of the bands, or one sum where there is no colour."""
        weights = self.calibration.weights
        sums = np.tensordot(weights, self.bands, 1)
        partly = self.valid & ~self.band_valid.all(axis=0)
        if partly.any():
            # Where some bands are masked, the others stand in for them, so that a gap in one band leaves no step.
            typical = weights.sum(axis=0)[:, None]
            present, seen = self.band_valid[:, partly], self.bands[:, partly]
            amplitude = (typical * seen).sum(axis=0) / np.maximum((typical**2 * present).sum(axis=0), 0.05)
            sums[:, partly] = weights @ np.where(present, seen, typical * amplitude)
        return sums

    @property
    def light_scale(self) -> np.float32:
        return np.float32(1 / np.linalg.norm(self.calibration.weights.sum(axis=0)))

    @cached_property
    def light(self) -> np.ndarray:
        """All bands in one plane, with noise near 1."""
        return self.sums.sum(axis=0) * self.light_scale

    @cached_property
    def smoothing(self) -> Smoothing:
        return noise_smoothing(self.bands)

    def has_data_at(self, x: float, y: float) -> bool:
        """Whether this place is inside the image, on a pixel that is not masked."""
        if not self.source.box.holds(x, y):
            return False
        column, row = math.floor(x + 0.5), math.floor(y + 0.5)
        around = self.covering(Box(column, row, column + 1, row + 1))
        return bool(around.valid[row - around.box.y0, column - around.box.x0])

    def covering(self, box: Box) -> Frame:
        """This frame if it holds all that the image has of `box`; otherwise that box, read and calibrated alike."""
        wanted = box.clip(self.source.box)
        return self if wanted.clip(self.box) == wanted else read_frame(self.source, wanted, self.calibration)


def _flat_patches(plane: np.ndarray, side: int) -> np.ndarray | None:
    """Patches of one exact value: padding and chip gaps, whatever offset was added to them."""
    # Every patch crosses one of these pairs of rows. Noise in whole counts repeats too, but hardly ever eight times.
    upper, lower = plane[: -1 : side - 1], plane[1 :: side - 1]
    same = (upper == lower)[:, 1:] & (upper[:, 1:] == upper[:, :-1])
    if not (same[:, 3:] & same[:, 2:-1] & same[:, 1:-2] & same[:, :-3]).any():
        return None
    patch = np.ones((side, side), np.uint8)
    finite = np.nan_to_num(plane)
    flat = (cv2.erode(finite, patch) == cv2.dilate(finite, patch)) & np.isfinite(plane)
    # A small patch at the highest value is the saturated core of a star or galaxy, which is light and not a hole.
    if np.count_nonzero(saturated := flat & (finite == finite.max())) < 0.02 * flat.size:
        flat &= ~saturated
    return cv2.dilate(flat.view(np.uint8), patch).view(bool)


def _fill_specks(plane: np.ndarray, good: np.ndarray) -> None:
    """Interpolate over masked spots and lines under 5 px across, which would otherwise cut galaxies and arcs apart."""
    specks = ~good & (cv2.morphologyEx(good.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)) > 0)
    if specks.any():
        weight = cv2.GaussianBlur(good.astype(np.float32), (7, 7), 0.9)
        plane[specks] = cv2.GaussianBlur(plane, (7, 7), 0.9)[specks] / np.maximum(weight[specks], 1e-9)
        good |= specks


def _band_weights(bands: np.ndarray) -> np.ndarray:
    """Weights that favour the bands where compact sources stand out most, split into a blue and a red half.

    Judging by compact light keeps a blurred or upsampled band from drowning a sharp one.
    """
    if len(bands) == 1 or min(bands.shape[1:]) < 16:
        return np.full((1, len(bands)), len(bands) ** -0.5, np.float32)
    coarse = halved(bands)
    total = coarse.sum(axis=0)
    sharp = (total - cv2.blur(total, (5, 5)))[2:-2, 2:-2]
    count = max(4, sharp.size // 1000)
    rows, columns = np.unravel_index(np.argpartition(sharp, -count, axis=None)[-count:], sharp.shape)
    around = sum(coarse[:, rows + 2 + dy, columns + 2 + dx] for dy, dx in [(0, 2), (0, -2), (2, 0), (-2, 0)]) / 4
    signal = coarse[:, rows + 2, columns + 2] - around
    signal = np.maximum((signal / (np.linalg.norm(signal, axis=0) + 3)).mean(axis=1), 0)
    # White noise halves on binning; noise that does not is correlated, and its band is shallower than it seems.
    has_data = coarse.any(axis=(1, 2))
    correlation = noise_correlation(coarse)
    # Far more so than the others is a band resampled from larger pixels, such as Euclid's infrared beside VIS.
    blur = np.maximum(correlation / correlation[has_data].min(initial=np.inf) / UPSAMPLED_RATIO, 1)
    weights = np.sqrt(signal + 0.02 * signal.max() + 1e-9) / np.minimum(correlation, 2) ** 2 / blur**3 * has_data
    if np.count_nonzero(weights) < 2:
        return (weights > 0).astype(np.float32)[None] if weights.any() else np.ones((1, len(bands)), np.float32)
    weights /= np.linalg.norm(weights)
    # Arcs are bluer than the galaxies that set the weights, so the blue sum takes the smaller share.
    shares = np.cumsum(weights**2)[:-1].clip(1e-6, 1 - 1e-6)
    split = 1 if len(bands) <= 3 and weights[0] else 1 + np.argmin(np.abs(logit(shares) - logit(0.3)))
    is_blue = np.arange(len(bands)) < split
    return np.stack([weights * is_blue, weights * ~is_blue]).astype(np.float32)


def _noise(plane: np.ndarray, floor: float) -> float:
    noise = max(pixel_noise(plane), floor)
    if noise > 0 or not np.isfinite(plane).any():
        return noise or 1.0
    return float(np.nanmax(plane) - np.nanmin(plane)) / 1e4 or 1.0


def read_frame(source: Pixels, box: Box | None = None, calibration: Calibration | None = None) -> Frame:
    """Read `box` (default: everything), mask what holds no data, and calibrate it unless a calibration is given."""
    box = box or source.box
    values = source.read(box)
    valid = np.isfinite(values)
    for plane, good in zip(values, valid):
        flat = _flat_patches(plane, FLAT_PICTURE_PATCH_PX if source.picture_step else FLAT_PATCH_PX)
        if flat is not None:
            good &= ~flat
    whole = valid.all()
    if not whole:
        values[~valid] = np.nan
    if calibration:
        sky, noise = calibration.sky, calibration.noise
    else:
        noise = np.array([_noise(plane, source.picture_step / 2) for plane in values])
        sky = np.array([sky_level(plane, sigma) for plane, sigma in zip(values, noise)])
    values -= sky.astype(values.dtype)[:, None, None]
    values /= noise.astype(values.dtype)[:, None, None]
    bands = np.clip(values, -MAX_DYNAMIC_RANGE, MAX_DYNAMIC_RANGE, out=values).astype(np.float32, copy=False)
    measured = valid.any(axis=0)
    if not whole:
        bands[~valid] = 0
        for plane, good in zip(bands, valid):
            _fill_specks(plane, good)
    return Frame(source, box, bands, valid, measured, calibration or Calibration(sky, noise, _band_weights(bands)))
