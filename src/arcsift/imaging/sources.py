"""Peaks of light: the galaxies and stars of a frame."""

import cv2
import numpy as np

from arcsift.imaging.frame import Frame
from arcsift.imaging.noise import pixel_noise, robust_sigma
from arcsift.imaging.resampling import shrink
from arcsift.imaging.stretch import asinh


def find_peaks(frame: Frame, sigma_px: float, min_significance: float) -> np.ndarray:
    """Rows of (x, y, significance) in image pixels, strongest first.

    Peaks are maxima of a difference of Gaussians of widths σ and 3σ, which ignores sky gradients and finds a galaxy
    in the glare of another.
    """
    step = max(1.0, sigma_px / 1.5)
    plane = shrink(frame.light, step) if step > 1 else frame.light
    if min(plane.shape) < 5:
        return np.empty((0, 3))
    smooth = cv2.GaussianBlur(plane, (0, 0), sigma_px / step)
    contrast = smooth - cv2.GaussianBlur(smooth, (0, 0), 2.8 * sigma_px / step)
    stride = max(1, min(plane.shape) // 150)
    covered = shrink(frame.valid.view(np.uint8), step) if step > 1 else frame.valid
    sample = contrast[::stride, ::stride][covered[::stride, ::stride] > 0]
    # In a stamp that one galaxy fills, its wings would pass for noise; the filtered pixel noise bounds the estimate.
    white = max(pixel_noise(frame.light), 1) / sigma_px
    noise = float(np.clip(robust_sigma(sample), 0.1 * white, 0.6 * white))
    is_peak = (contrast > min_significance * noise) & (contrast == cv2.dilate(contrast, np.ones((5, 5), np.uint8)))
    rows, columns = np.nonzero(is_peak[1:-1, 1:-1] & (covered[1:-1, 1:-1] > 0))
    rows, columns = rows + 1, columns + 1
    top = contrast[rows, columns]

    def vertex(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return 0.5 * (after - before) / np.maximum(2 * top - before - after, 1e-9)

    x = columns + vertex(contrast[rows, columns - 1], contrast[rows, columns + 1])
    y = rows + vertex(contrast[rows - 1, columns], contrast[rows + 1, columns])
    height, width = frame.box.shape
    x = frame.box.x0 + (x + 0.5) * width / plane.shape[1] - 0.5
    y = frame.box.y0 + (y + 0.5) * height / plane.shape[0] - 0.5
    return np.column_stack([x, y, top / noise])[np.argsort(-top, kind="stable")]


def extended_light(frame: Frame, peaks: np.ndarray, sigma_px: float) -> np.ndarray:
    """How much light surrounds each peak within about σ, with bright pixels capped so that stars count for little."""
    step = max(1.0, sigma_px / 6)
    capped = asinh((shrink(frame.light, step) if step > 1 else frame.light) * (step / 4))
    small = shrink(capped, max(1.0, sigma_px / step / 2))
    sigma = sigma_px * small.shape[1] / frame.box.shape[1]
    smooth = cv2.GaussianBlur(small, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT)
    rows = (peaks[:, 1] - frame.box.y0 + 0.5) * small.shape[0] / frame.box.shape[0]
    columns = (peaks[:, 0] - frame.box.x0 + 0.5) * small.shape[1] / frame.box.shape[1]
    return smooth[rows.astype(int), columns.astype(int)]
