"""What a frame shows of its PSF and noise, so that mock light can be made to match."""

from dataclasses import dataclass

import cv2
import numpy as np

from arcsift.imaging.frame import Frame
from arcsift.imaging.noise import robust_sigma
from arcsift.imaging.psf import LEAST_SOURCES, band_blurs, bright_sources, psf_fwhm

SPACE_PSF_PX, GROUND_PSF_PX = 2.6, 4.2


@dataclass(frozen=True)
class Conditions:
    """What was measured of a frame. `shot_noise` is, per band, the variance that light of one sky σ adds."""

    wavelengths: np.ndarray
    fwhm_px: float
    shot_noise: np.ndarray
    blurs: np.ndarray
    """Each band's PSF width over `fwhm_px`."""
    has_stars: bool
    """Whether there were enough sources to measure the PSF. If not, `fwhm_px` is only an upper limit."""


def shot_noise(frame: Frame) -> np.ndarray:
    """How the variance grows with the light, from a filter that passes pixel noise and hardly any real structure."""
    slopes = []
    for plane, valid in zip(frame.bands, frame.band_valid):
        level, noise = cv2.blur(plane, (5, 5)), cv2.Sobel(plane, -1, 2, 2, ksize=3)
        bright = valid & (level > 4) & (level < 60)
        sky = robust_sigma(noise[valid & (level < 1)][::7])
        enough = bright.sum() > 100 and sky > 0
        slopes.append(((robust_sigma(noise[bright]) / sky) ** 2 - 1) / np.median(level[bright]) if enough else 0.0)
    return np.clip(slopes, 0, 0.3)


def measured(frame: Frame, wavelengths: np.ndarray) -> Conditions:
    places, widths = bright_sources(frame)
    # A stamp may hold no star at all; its narrowest galaxy then only bounds the PSF.
    typical = SPACE_PSF_PX if frame.source.working_scale < 0.125 else GROUND_PSF_PX
    fwhm, has_stars = psf_fwhm(widths) or typical, len(widths) >= LEAST_SOURCES
    fwhm = max(fwhm if has_stars else min(fwhm, typical), 1.8)
    return Conditions(wavelengths, fwhm, shot_noise(frame), band_blurs(frame, places, widths), has_stars)


def noise_like(rng: np.random.Generator, frame: Frame, shape: tuple[int, int]) -> np.ndarray:
    """(band, row, column): new noise of unit size, as correlated as the frame's."""
    planes = [cv2.GaussianBlur(rng.standard_normal(shape), (0, 0), sigma) for sigma in frame.smoothing.sigma_px]
    return np.stack(planes) * frame.smoothing.white_noise[:, None, None]
