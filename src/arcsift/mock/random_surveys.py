"""Instruments drawn at random, to stand for any survey."""

import numpy as np

from arcsift.instruments import Band, Instrument, Optics
from arcsift.mock import pictures

BAND_SETS = {
    (6200,): 0.2,
    (7600,): 0.14,
    (4800,): 0.04,
    (4800, 6200, 7600): 0.3,
    (4800, 6200, 9200): 0.22,
    (6200, 7600): 0.1,
}


def faintest_point_e(sky_e: float, fwhm_px: float | np.ndarray) -> np.ndarray:
    """The electrons of a 5σ point source, on this sky per pixel."""
    return 5 * np.sqrt(sky_e * (3.5 * fwhm_px**2 + 1))


def random_instrument(rng: np.random.Generator, *, deep: bool = False) -> tuple[Instrument, float]:
    """A space or ground survey with one to three bands, and its 5σ depth for a point source.

    Values that shape the PSF come from short lists, so that its kernels are drawn once and reused.
    """
    if deep or rng.random() < 0.42:
        scale, fwhm = [(0.04, 0.09), (0.05, 0.11), (0.05, 0.15), (0.074, 0.15), (0.1, 0.2), (0.1, 0.3)][rng.integers(6)]
        optics, depth = (
            Optics(kind="moffat", fwhm_arcsec=fwhm, beta=2.5, spikes=rng.choice([4, 6])),
            rng.uniform(25.6, 28),
        )
    else:
        scale = float(rng.choice([0.168, 0.186, 0.2, 0.214, 0.262, 0.262, 0.34, 0.396]))
        fwhm = np.clip(round(scale * rng.uniform(3, 5.2), 1), 0.6, 1.5)
        optics = Optics(kind="moffat", fwhm_arcsec=fwhm, beta=rng.choice([2.5, 3.5]))
        depth = rng.normal(25.3 - 2.2 * (fwhm - 0.8), 0.55)
    depth += deep * rng.uniform(1.2, 2.5)
    sky = rng.uniform(60, 400) if scale < 0.15 else rng.uniform(1000, 5000)
    limit_e = faintest_point_e(sky, fwhm / scale)
    wavelengths = list(BAND_SETS)[rng.choice(len(BAND_SETS), p=list(BAND_SETS.values()))]
    bands = tuple(
        Band(
            name=str(wavelength),
            wavelength_angstrom=wavelength,
            zero_point_mag=depth - 1.8 * np.log(wavelength / 6200) + rng.normal(0, 0.25) + 2.5 * np.log10(limit_e / 4),
            sky_e_per_s=sky / 4,
            blur=rng.choice([0.85, 1, 1, 1, 1.2, 1.2, 1.5])
            if scale > 0.15
            else rng.choice([1, 1, 1, 1.3, 2][: 2 + 2 * n]),
        )
        for n, wavelength in enumerate(wavelengths)
    )
    instrument = Instrument(
        name="varied",
        pixel_scale_arcsec=scale,
        chip_px=(4096, 4096),
        exposure_s=1,
        exposures=4,
        read_noise_e=1,
        gain_e_per_adu=0.2,
        full_well_e=np.sqrt(sky) * 10 ** rng.uniform(2.6, 4),
        noise_correlation_px=rng.choice([0, 0, 0, 0.4, 0.5, 0.65, 0.9]),
        psf=optics,
        bands=bands,
    )
    return instrument, depth


def as_picture(rng: np.random.Generator, counts: np.ndarray, instrument: Instrument) -> np.ndarray:
    signal = counts * instrument.gain_e_per_adu - instrument.background_e[:, None, None]
    return pictures.saved(rng, pictures.stretched(rng, signal / np.sqrt(instrument.sky_variance)[:, None, None]))
