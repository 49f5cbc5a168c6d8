"""The width of the PSF, measured from an image's most compact sources."""

import numpy as np
from scipy.ndimage import map_coordinates

from arcsift.imaging.frame import Frame
from arcsift.imaging.sources import find_peaks

MIN_FWHM_PX = 1.6
LEAST_SOURCES = 8
LEAST_BAND_SIGNIFICANCE = 10
BLUR_RANGE = (0.3, 5)
_RADII = np.arange(0, 12, 0.25)
_SPOKES = _RADII[:, None] * np.exp(2j * np.pi * np.arange(8) / 8)


def _profiles(plane: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(place, radius): the light about each complex position, minus that at the last radius."""
    points = places[:, None, None] + _SPOKES
    profiles = np.median(map_coordinates(plane, [points.imag, points.real], order=1, mode="nearest"), axis=2)
    return profiles - profiles[:, -1:]


def _widths(profiles: np.ndarray) -> np.ndarray:
    falling = -np.minimum.accumulate(profiles, axis=1)
    widths = np.array([2 * np.interp(profile[0] / 2, profile, _RADII) for profile in falling])
    # Bilinear sampling adds about a pixel's width in quadrature.
    return np.sqrt(np.maximum(widths**2 - 1.2, 0))


def bright_sources(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """The complex places and FWHM in pixels of the bright peaks, without the narrower cosmic rays and hot pixels."""
    peaks = find_peaks(frame, 1.5, 12)[:300]
    places = peaks[:, 0] - frame.box.x0 + 1j * (peaks[:, 1] - frame.box.y0)
    widths = _widths(_profiles(frame.light, places))
    return places[widths >= MIN_FWHM_PX], widths[widths >= MIN_FWHM_PX]


def psf_fwhm(widths: np.ndarray) -> float | None:
    """Stars are the narrowest sources; where there are none, the most compact galaxies give an upper limit."""
    return float(np.percentile(widths, 10)) if len(widths) else None


def band_blurs(frame: Frame, places: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Each band's PSF width over that of the summed light, from a stack of the more compact half of the sources.

    It is 1 where the sources are too few, or too faint in that band, to tell.
    """
    if len(places) < LEAST_SOURCES:
        return np.ones(len(frame.bands))
    compact = places[widths <= np.median(widths)]
    light, *bands = (_profiles(plane, compact) for plane in (frame.light, *frame.bands))
    # Sources count alike, or one saturated star would decide.
    weights = 1 / np.maximum(light[:, 0], 3 * LEAST_BAND_SIGNIFICANCE)
    stacks = weights @ np.stack([light, *bands]) / np.linalg.norm(weights)
    # A source's own size adds to the PSF's in quadrature, and is much the same in every band.
    squares, fwhm = _widths(stacks) ** 2, psf_fwhm(widths)
    assert fwhm
    blurs = np.sqrt(np.maximum(fwhm**2 + squares[1:] - squares[0], MIN_FWHM_PX**2)) / fwhm
    return np.where(stacks[1:, 0] > LEAST_BAND_SIGNIFICANCE, blurs.clip(*BLUR_RANGE), 1)
