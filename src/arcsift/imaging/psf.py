"""The width of the PSF, measured from an image's most compact sources."""

import numpy as np
from scipy.ndimage import map_coordinates

from arcsift.imaging.frame import Frame
from arcsift.imaging.sources import find_peaks

MIN_FWHM_PX = 1.6
_RADII = np.arange(0, 12, 0.25)
_SPOKES = _RADII[:, None] * np.exp(2j * np.pi * np.arange(8) / 8)


def source_widths(frame: Frame) -> np.ndarray:
    """The FWHM in pixels of the frame's bright peaks. Cosmic rays and hot pixels, which are narrower, are left out."""
    peaks = find_peaks(frame, 1.5, 12)[:300]
    points = (peaks[:, 0] - frame.box.x0 + 1j * (peaks[:, 1] - frame.box.y0))[:, None, None] + _SPOKES
    profiles = np.median(map_coordinates(frame.light, [points.imag, points.real], order=1, mode="nearest"), axis=2)
    profiles -= profiles[:, -1:]
    falling = -np.minimum.accumulate(profiles, axis=1)
    widths = np.array([2 * np.interp(profile[0] / 2, profile, _RADII) for profile in falling])
    # Bilinear sampling adds about a pixel's width in quadrature.
    widths = np.sqrt(np.maximum(widths**2 - 1.2, 0))
    return widths[widths >= MIN_FWHM_PX]


def psf_fwhm(widths: np.ndarray) -> float | None:
    """Stars are the narrowest sources; where there are none, the most compact galaxies give an upper limit."""
    return float(np.percentile(widths, 10)) if len(widths) else None
