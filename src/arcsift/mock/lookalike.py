"""A mock instrument whose images look like the user's, measured from their pixels alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from arcsift.imaging.frame import Frame, read_frame
from arcsift.imaging.psf import BLUR_RANGE, MIN_FWHM_PX
from arcsift.imaging.sources import find_peaks
from arcsift.instruments import Band, Instrument, Optics
from arcsift.mock import catalogue
from arcsift.mock.colours import WAVELENGTHS
from arcsift.mock.conditions import Conditions, measured
from arcsift.mock.observation import observe
from arcsift.mock.psf import seeing_ratio
from arcsift.mock.random_surveys import faintest_point_e
from arcsift.mock.realistic_recipe import add_field, add_stars_and_artefacts
from arcsift.mock.scene import Scene

SOURCES_PER_ARCMIN2 = 12
LEAST_SOURCES = 12
SIGNIFICANCE = 8
SUBJECT_PSF_WIDTHS = 8
DEPTHS = (22.5, 25.5, 29.0)
FIELD_PX, FIELD_ARCMIN2, FIELD_GALAXIES_PER_ARCMIN2 = 500, 12, 100
# Where noise is correlated, shot noise cannot be told from the grain of galaxies, so a usual sky is assumed.
SKY_E = 1000
ROUNDS, FIELDS = 3, (6, 30)


@dataclass(frozen=True)
class Reading:
    """What one frame says of its instrument."""

    pixel_scale: float
    conditions: Conditions
    smoothing_px: np.ndarray
    area_arcmin2: float
    peaks: np.ndarray
    """(source, band): each source's smoothed peak, in units of the pixel noise."""


class Lookalike(NamedTuple):
    instrument: Instrument
    fwhm_arcsec: float
    """In the sharpest band."""
    depth: float
    """The magnitude of a 5σ point source in the deepest band."""


def reading_of(frame: Frame, conditions: Conditions) -> Reading:
    scale, fwhm = frame.source.working_scale, conditions.fwhm_px
    x, y, _ = (find_peaks(frame, fwhm / 2, SIGNIFICANCE) - (frame.box.x0, frame.box.y0, 0)).T
    rows, columns = np.rint(y).astype(int), np.rint(x).astype(int)
    # A stamp was cut around a bright galaxy, which is no fair sample of the sky.
    down, across = (np.arange(length) - length / 2 for length in frame.box.shape)
    is_field = frame.valid & (np.hypot(down[:, None], across) > SUBJECT_PSF_WIDTHS * fwhm)
    peaks = np.stack([cv2.GaussianBlur(band, (0, 0), fwhm / 2)[rows, columns] for band in frame.bands], axis=1)
    area = np.count_nonzero(is_field) * (scale / 60) ** 2
    return Reading(scale, conditions, frame.smoothing.sigma_px, area, peaks[is_field[rows, columns]])


def _density(readings: Sequence[Reading]) -> float:
    """Of sources, per arcmin²; 0 if they are too few to tell."""
    count = sum(len(each.peaks) for each in readings)
    return count / sum(each.area_arcmin2 for each in readings) if count >= LEAST_SOURCES else 0


def _typical_peak(readings: Sequence[Reading], per_arcmin2: float) -> np.ndarray:
    """Each band's median over the brightest sources, down to this density."""

    def brightest(peaks: np.ndarray, count: float) -> np.ndarray:
        return peaks[np.argsort(-peaks.sum(axis=1))[: math.ceil(count)]]

    # The knots of one large galaxy, or the ripples around one star, must not outnumber the rest.
    fair = np.vstack([brightest(each.peaks, 1 + 1.3 * per_arcmin2 * each.area_arcmin2) for each in readings])
    chosen = brightest(fair, per_arcmin2 * sum(each.area_arcmin2 for each in readings))
    return np.maximum(np.median(chosen, axis=0), 0.05)


def _widths(readings: Sequence[Reading]) -> np.ndarray:
    """Each band's measured FWHM in pixels."""
    return np.median([each.conditions.fwhm_px * each.conditions.blurs for each in readings], axis=0)


def _instrument(readings: Sequence[Reading], widths: np.ndarray, depths: np.ndarray) -> Instrument:
    """With the pixels and noise of the readings, and each band's FWHM in pixels and depth in magnitudes."""
    # Mock galaxies have no colours beyond WAVELENGTHS.
    scale, waves = readings[0].pixel_scale, readings[0].conditions.wavelengths.clip(WAVELENGTHS[0], WAVELENGTHS[-1])
    zero_points = depths + 2.5 * np.log10(faintest_point_e(SKY_E, widths))
    stated = scale * widths / [seeing_ratio(wave) for wave in waves]
    blurs = (stated / np.median(stated)).clip(*BLUR_RANGE)
    return Instrument(
        name="lookalike",
        pixel_scale_arcsec=scale,
        chip_px=(4096, 4096),
        exposure_s=0.5,
        exposures=2,
        read_noise_e=0,
        gain_e_per_adu=0.01,
        full_well_e=3e3 * np.sqrt(SKY_E),
        noise_correlation_px=np.median([each.smoothing_px for each in readings]),
        psf=Optics(kind="moffat", fwhm_arcsec=np.median(stated), beta=2.5),
        bands=tuple(
            Band(name=str(n), wavelength_angstrom=wave, zero_point_mag=zero_point, sky_e_per_s=SKY_E, blur=blur)
            for n, (wave, zero_point, blur) in enumerate(zip(waves, zero_points, blurs))
        ),
    )


def _field(rng: np.random.Generator, instrument: Instrument) -> Reading:
    scene = Scene(instrument, (FIELD_PX, FIELD_PX))
    add_field(rng, scene, catalogue.generate(rng, *scene.size_arcsec, FIELD_GALAXIES_PER_ARCMIN2))
    add_stars_and_artefacts(rng, scene)
    frame = read_frame(observe(rng, scene).pixels)
    return reading_of(frame, measured(frame, instrument.wavelengths))


def lookalike(rng: np.random.Generator, readings: Sequence[Reading]) -> Lookalike:
    """For frames that share their pixels and bands. Its mock fields are measured as they were, until the two agree.

    So no zero point is needed, and the galaxies among the most compact sources do not widen the PSF.
    """
    shallowest, usual, deepest = DEPTHS
    seen, scale = _widths(readings), readings[0].pixel_scale
    widths, depths = seen, np.full(len(seen), usual)
    fields = int(np.clip(FIELD_ARCMIN2 / (FIELD_PX * scale / 60) ** 2, *FIELDS))
    for _ in range(ROUNDS if _density(readings) else 0):
        instrument = _instrument(readings, widths, depths)
        mocks = [_field(rng, instrument) for _ in range(fields)]
        if not (density := min(SOURCES_PER_ARCMIN2, _density(readings), _density(mocks))):
            break
        peaks = _typical_peak(readings, density) / _typical_peak(mocks, density)
        depths = (depths + 2.5 * np.log10(peaks)).clip(shallowest, deepest)
        widths = (widths * seen / _widths(mocks)).clip(np.maximum(0.6 * seen, MIN_FWHM_PX), seen)
    return Lookalike(_instrument(readings, widths, depths), float(scale * widths.min()), float(depths.max()))
